/**
 * Starts worker processes, calls them, and replaces them.
 *
 * <p>Each class has a lock of its own. None is held while a listener runs or a future completes.
 */
@NullMarked
package dev.glasshive.core.execution.process;

import org.jspecify.annotations.NullMarked;
