/** Which model is slow or failing, and why. */
@NullMarked
package dev.glasshive.server.insight;

import org.jspecify.annotations.NullMarked;
