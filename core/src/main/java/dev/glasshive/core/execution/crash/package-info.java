/** Works out which request or load has crashed a worker. */
@NullMarked
package dev.glasshive.core.execution.crash;

import org.jspecify.annotations.NullMarked;
