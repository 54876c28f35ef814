/** The models that the server knows, and the state of each. */
@NullMarked
package dev.glasshive.core.model.catalog;

import org.jspecify.annotations.NullMarked;
