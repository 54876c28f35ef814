/**
 * Decides whether a model's requests may be merged, by comparing the outputs of merged runs with those of single runs.
 */
@NullMarked
package dev.glasshive.core.execution.verify;

import org.jspecify.annotations.NullMarked;
