/** Reads the JSON and UBJSON files of XGBoost 1 to 3. */
@NullMarked
package dev.glasshive.forest.xgboost;

import org.jspecify.annotations.NullMarked;
