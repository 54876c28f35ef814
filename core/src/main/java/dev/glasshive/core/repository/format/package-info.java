/** What a repository's files mean: our own layout, Triton's and MLServer's, and which files are models. */
@NullMarked
package dev.glasshive.core.repository.format;

import org.jspecify.annotations.NullMarked;
