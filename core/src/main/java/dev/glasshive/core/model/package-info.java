/** Models: which there are, the state of each, where each is loaded, and which one answers a request. */
@NullMarked
package dev.glasshive.core.model;

import org.jspecify.annotations.NullMarked;
