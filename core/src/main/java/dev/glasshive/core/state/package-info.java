/** What has been acknowledged through an API, kept across restarts. */
@NullMarked
package dev.glasshive.core.state;

import org.jspecify.annotations.NullMarked;
