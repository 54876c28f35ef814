/** Time, threads, text and number formats that the whole server uses. */
@NullMarked
package dev.glasshive.common;

import org.jspecify.annotations.NullMarked;
