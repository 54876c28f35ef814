/** The metrics under the names that other servers give them. */
@NullMarked
package dev.glasshive.core.observe.metrics.dialect;

import org.jspecify.annotations.NullMarked;
