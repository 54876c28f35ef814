/** What a cluster's leader decides: which node holds which model. It knows no socket. Internal. */
@NullMarked
package dev.glasshive.server.director;

import org.jspecify.annotations.NullMarked;
