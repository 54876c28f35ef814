/** Loads models into this process, which is a worker or a server without workers, and measures their memory. */
@NullMarked
package dev.glasshive.worker.host;

import org.jspecify.annotations.NullMarked;
