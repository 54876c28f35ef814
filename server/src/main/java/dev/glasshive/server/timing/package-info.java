/** Where requests' time goes, and what is kept of that for each model, in bounded memory. */
@NullMarked
package dev.glasshive.server.timing;

import org.jspecify.annotations.NullMarked;
