/**
 * The interface between the server and a model runtime. A runtime implements {@code ModelRuntime} and
 * {@code LoadedModel}. The server implements {@code ModelContext}, which may gain methods; enums may gain constants.
 */
@NullMarked
package dev.glasshive.inference;

import org.jspecify.annotations.NullMarked;
