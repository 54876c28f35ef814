/** What happens to models and vmodels, kept for a while and streamed to whoever listens. */
@NullMarked
package dev.glasshive.server.events;

import org.jspecify.annotations.NullMarked;
