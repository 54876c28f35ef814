/** Chooses the model version that answers a request. */
@NullMarked
package dev.glasshive.core.model.routing;

import org.jspecify.annotations.NullMarked;
