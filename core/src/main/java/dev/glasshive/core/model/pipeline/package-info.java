/** Models that consist of other models: the check of their steps at load, and the run of one request through them. */
@NullMarked
package dev.glasshive.core.model.pipeline;

import org.jspecify.annotations.NullMarked;
