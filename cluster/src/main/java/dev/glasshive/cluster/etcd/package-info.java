/** The connection to etcd, watches and fenced writes, and the store that the nodes share. Internal. */
@NullMarked
package dev.glasshive.cluster.etcd;

import org.jspecify.annotations.NullMarked;
