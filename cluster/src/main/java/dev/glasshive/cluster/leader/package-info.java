/** What a cluster's leader decides: which node holds which model. It knows no socket. Internal. */
@NullMarked
package dev.glasshive.cluster.leader;

import org.jspecify.annotations.NullMarked;
