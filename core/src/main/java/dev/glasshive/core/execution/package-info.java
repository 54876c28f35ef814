/** The interfaces of workers, which load and run models, and the worker that does so in the server's own process. */
@NullMarked
package dev.glasshive.core.execution;

import org.jspecify.annotations.NullMarked;
