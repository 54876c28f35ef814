/** The inside of a worker process. It logs by printing lines, which the server passes on. */
@NullMarked
package dev.glasshive.worker;

import org.jspecify.annotations.NullMarked;
