/** The flat form that every reader builds, and its scorer. It knows no file format. */
@NullMarked
package dev.glasshive.forest.engine;

import org.jspecify.annotations.NullMarked;
