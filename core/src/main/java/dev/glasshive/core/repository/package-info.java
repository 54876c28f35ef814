/** Finds models in a folder. Nothing is ever written there. */
@NullMarked
package dev.glasshive.core.repository;

import org.jspecify.annotations.NullMarked;
