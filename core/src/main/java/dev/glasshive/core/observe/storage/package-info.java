/** Keeps the histories, the trend, the incidents and the marks in a file, for a week and across restarts. */
@NullMarked
package dev.glasshive.core.observe.storage;

import org.jspecify.annotations.NullMarked;
