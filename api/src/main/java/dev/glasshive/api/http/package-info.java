/** HTTP/1.1 on Netty, for the inference port and the operations port. */
@NullMarked
package dev.glasshive.api.http;

import org.jspecify.annotations.NullMarked;
