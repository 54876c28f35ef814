/** Parses JSON and UBJSON into plain values, within a limit on the heap that they take. */
@NullMarked
package dev.glasshive.forest.document;

import org.jspecify.annotations.NullMarked;
