/** The operations port. */
@NullMarked
package dev.glasshive.api.admin;

import org.jspecify.annotations.NullMarked;
