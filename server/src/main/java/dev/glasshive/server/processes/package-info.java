/**
 * Starts worker processes, calls them, and replaces them.
 *
 * <p>Each class has a lock of its own. None is held while a listener runs or a future completes.
 */
@NullMarked
package dev.glasshive.server.processes;

import org.jspecify.annotations.NullMarked;
