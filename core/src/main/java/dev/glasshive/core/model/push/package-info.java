/** Takes a new version from a caller: it is staged, loaded on trial, and then added to the repository. */
@NullMarked
package dev.glasshive.core.model.push;

import org.jspecify.annotations.NullMarked;
