/** The events of models and vmodels, kept in bounded logs and streamed to subscribers. */
@NullMarked
package dev.glasshive.core.tenant.event;

import org.jspecify.annotations.NullMarked;
