/** Divides each request's time among stages, and keeps each model's totals and last hour in bounded memory. */
@NullMarked
package dev.glasshive.core.observe.history;

import org.jspecify.annotations.NullMarked;
