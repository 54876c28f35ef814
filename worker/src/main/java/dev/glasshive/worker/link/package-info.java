/** What the server and a worker process agree on: how one is started, and what they say to each other. */
@NullMarked
package dev.glasshive.worker.link;

import org.jspecify.annotations.NullMarked;
