/** The formats that all releases in a cluster share: method numbers, replies, contracts and keys in etcd. Internal. */
@NullMarked
package dev.glasshive.cluster.protocol;

import org.jspecify.annotations.NullMarked;
