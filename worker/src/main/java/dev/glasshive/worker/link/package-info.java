/** The contract between the server and a worker process: the worker's command line, and the messages on its sockets. */
@NullMarked
package dev.glasshive.worker.link;

import org.jspecify.annotations.NullMarked;
