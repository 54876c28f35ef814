/** A server as a node: its membership, its links to the others, and the forwarding of requests. Internal. */
@NullMarked
package dev.glasshive.cluster;

import org.jspecify.annotations.NullMarked;
