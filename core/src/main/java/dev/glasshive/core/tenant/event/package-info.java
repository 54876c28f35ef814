/** What happens to models and vmodels, kept for a while and streamed to whoever listens. */
@NullMarked
package dev.glasshive.core.tenant.event;

import org.jspecify.annotations.NullMarked;
