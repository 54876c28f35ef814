/** The store that keeps vmodels, frameworks and unloads across restarts. */
@NullMarked
package dev.glasshive.core.state;

import org.jspecify.annotations.NullMarked;
