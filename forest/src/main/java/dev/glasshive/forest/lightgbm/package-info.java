/** Reads LightGBM's text files. */
@NullMarked
package dev.glasshive.forest.lightgbm;

import org.jspecify.annotations.NullMarked;
