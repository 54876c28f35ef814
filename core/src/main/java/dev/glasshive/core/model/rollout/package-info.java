/** Shadows a new version or a vmodel's new target, gives it growing shares, and promotes it or rolls it back. */
@NullMarked
package dev.glasshive.core.model.rollout;

import org.jspecify.annotations.NullMarked;
