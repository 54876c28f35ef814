/** What a Triton model configuration does to a model in memory. */
@NullMarked
package dev.glasshive.worker.triton;

import org.jspecify.annotations.NullMarked;
