/** Who may reach the ports, and who may change anything through them. */
@NullMarked
package dev.glasshive.api.security;

import org.jspecify.annotations.NullMarked;
