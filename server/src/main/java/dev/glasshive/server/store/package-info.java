/** What has been acknowledged through an API, kept across restarts. */
@NullMarked
package dev.glasshive.server.store;

import org.jspecify.annotations.NullMarked;
