/** Applies a Triton model configuration to a loaded model: its shapes, labels and warm-up. */
@NullMarked
package dev.glasshive.worker.triton;

import org.jspecify.annotations.NullMarked;
