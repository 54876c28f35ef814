/** One inference request from its first byte to its one outcome, whichever protocol carries it. */
@NullMarked
package dev.glasshive.core.request;

import org.jspecify.annotations.NullMarked;
