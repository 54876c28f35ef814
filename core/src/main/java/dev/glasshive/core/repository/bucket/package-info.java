/** A repository in an object store: its listing, the downloads of its files, and their cache on the local disk. */
@NullMarked
package dev.glasshive.core.repository.bucket;

import org.jspecify.annotations.NullMarked;
