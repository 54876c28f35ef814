/** What a Triton model configuration does to a model in memory. */
@NullMarked
package dev.glasshive.server.triton;

import org.jspecify.annotations.NullMarked;
