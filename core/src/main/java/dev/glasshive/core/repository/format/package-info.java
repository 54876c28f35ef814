/** Reads the settings files of Triton and MLServer into this server's terms. */
@NullMarked
package dev.glasshive.core.repository.format;

import org.jspecify.annotations.NullMarked;
