/**
 * The one clock and the one back-off of all Glasshive's modules. They are here because {@code rpc} and {@code scheduler}
 * depend on this module alone. They are not part of the library's promised API.
 */
@NullMarked
package dev.glasshive.time;

import org.jspecify.annotations.NullMarked;
