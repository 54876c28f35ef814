/** Starts the workers that run models in the user's Python. Internal: no promise is made of this module's API. */
@NullMarked
package dev.glasshive.python;

import org.jspecify.annotations.NullMarked;
