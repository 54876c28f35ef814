/** Joins the catalog's models to the scheduler and the workers. */
@NullMarked
package dev.glasshive.core.model.placement;

import org.jspecify.annotations.NullMarked;
