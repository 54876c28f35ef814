/** Finds the nodes that hold a model, and forwards requests and calls to them. Internal. */
@NullMarked
package dev.glasshive.cluster.routing;

import org.jspecify.annotations.NullMarked;
