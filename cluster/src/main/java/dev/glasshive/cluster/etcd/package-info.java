/** etcd: the connection, a copy of its keys that a watch keeps fresh, and the store on top. Internal. */
@NullMarked
package dev.glasshive.cluster.etcd;

import org.jspecify.annotations.NullMarked;
