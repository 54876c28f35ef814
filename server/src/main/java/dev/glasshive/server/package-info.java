/** Puts a server together from the other modules. Like theirs, its Java API is internal and not promised. */
@NullMarked
package dev.glasshive.server;

import org.jspecify.annotations.NullMarked;
