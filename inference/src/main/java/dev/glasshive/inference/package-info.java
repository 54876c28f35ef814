/**
 * What the server and a model runtime say to each other. A runtime implements {@code ModelRuntime} and
 * {@code LoadedModel}. {@code ModelContext} is the server's to implement, and may gain methods; enums may gain constants.
 */
@NullMarked
package dev.glasshive.inference;

import org.jspecify.annotations.NullMarked;
