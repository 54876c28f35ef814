/** What XGBoost's and LightGBM's models share once they are read: their outputs, and how they run. */
@NullMarked
package dev.glasshive.forest.boosted;

import org.jspecify.annotations.NullMarked;
