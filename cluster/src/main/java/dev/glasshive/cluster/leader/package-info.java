/** The leader, which decides which node holds which model. Internal. */
@NullMarked
package dev.glasshive.cluster.leader;

import org.jspecify.annotations.NullMarked;
