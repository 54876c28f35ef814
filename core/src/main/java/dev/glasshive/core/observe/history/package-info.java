/** Where requests' time goes, and what is kept of that for each model, in bounded memory. */
@NullMarked
package dev.glasshive.core.observe.history;

import org.jspecify.annotations.NullMarked;
