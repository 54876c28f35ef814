/**
 * Pipelined calls between processes. Internal: no promise is made of this package's API.
 *
 * <p>A connection's state belongs to its event loop. A call from any other thread is handed to that loop first.
 */
@NullMarked
package dev.glasshive.rpc;

import org.jspecify.annotations.NullMarked;
