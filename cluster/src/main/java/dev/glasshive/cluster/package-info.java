/** Wires a node together, and passes etcd's changes and other nodes' calls to the packages below. Internal. */
@NullMarked
package dev.glasshive.cluster;

import org.jspecify.annotations.NullMarked;
