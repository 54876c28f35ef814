/** The Open Inference Protocol over HTTP. */
@NullMarked
package dev.glasshive.api.rest;

import org.jspecify.annotations.NullMarked;
