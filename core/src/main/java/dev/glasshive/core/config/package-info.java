/** Settings as validated records, and the forms in which people write them. */
@NullMarked
package dev.glasshive.core.config;

import org.jspecify.annotations.NullMarked;
