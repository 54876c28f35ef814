/** Finds incidents in the models' histories, names their culprits and victims, and follows them until they end. */
@NullMarked
package dev.glasshive.core.observe.incident;

import org.jspecify.annotations.NullMarked;
