/** What the server and the runtimes share for reading models' files. It is no part of the promised API. */
@NullMarked
package dev.glasshive.inference.files;

import org.jspecify.annotations.NullMarked;
