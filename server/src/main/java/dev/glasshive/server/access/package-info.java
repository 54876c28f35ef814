/** Who may reach the ports, and who may change anything through them. */
@NullMarked
package dev.glasshive.server.access;

import org.jspecify.annotations.NullMarked;
