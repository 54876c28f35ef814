/** Where models live and run. The rest of the server knows only the interfaces here. */
@NullMarked
package dev.glasshive.core.execution;

import org.jspecify.annotations.NullMarked;
