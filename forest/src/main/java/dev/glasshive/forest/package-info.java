/** Runs tree ensembles and linear models in the JVM. Internal: no promise is made of this module's API. */
@NullMarked
package dev.glasshive.forest;

import org.jspecify.annotations.NullMarked;
