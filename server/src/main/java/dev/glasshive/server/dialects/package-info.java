/** The metrics under the names that other servers give them. */
@NullMarked
package dev.glasshive.server.dialects;

import org.jspecify.annotations.NullMarked;
