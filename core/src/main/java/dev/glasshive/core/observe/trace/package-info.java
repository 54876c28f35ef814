/** Makes OpenTelemetry spans of requests that have ended, and sends them to a collector. */
@NullMarked
package dev.glasshive.core.observe.trace;

import org.jspecify.annotations.NullMarked;
