/** The built-in plugins. They see only the {@code plugin} package, as a user's plugin does. Not part of the promised API. */
@NullMarked
package dev.glasshive.scheduler.builtin;

import org.jspecify.annotations.NullMarked;
