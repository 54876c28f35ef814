/** What a node tells others: its replicas to the leader, its events and figures to its peers. Internal. */
@NullMarked
package dev.glasshive.cluster.reporting;

import org.jspecify.annotations.NullMarked;
