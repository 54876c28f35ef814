/** Reads the settings files of Triton and MLServer into this server's terms. */
@NullMarked
package dev.glasshive.server.foreign;

import org.jspecify.annotations.NullMarked;
