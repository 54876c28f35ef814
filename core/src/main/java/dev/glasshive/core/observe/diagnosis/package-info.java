/** Which model is slow or failing, and why. */
@NullMarked
package dev.glasshive.core.observe.diagnosis;

import org.jspecify.annotations.NullMarked;
