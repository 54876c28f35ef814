/** Which nodes are in the cluster: this node's lease, the list of members, and the link to each. Internal. */
@NullMarked
package dev.glasshive.cluster.membership;

import org.jspecify.annotations.NullMarked;
