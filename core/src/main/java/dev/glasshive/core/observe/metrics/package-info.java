/** The server's metric families, declared in one place. */
@NullMarked
package dev.glasshive.core.observe.metrics;

import org.jspecify.annotations.NullMarked;
