/** Where a repository's files are kept. A source lists them, stamps them and makes them local; it knows no model format. */
@NullMarked
package dev.glasshive.core.repository.source;

import org.jspecify.annotations.NullMarked;
