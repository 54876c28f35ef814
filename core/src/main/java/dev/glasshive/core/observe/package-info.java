/** What is recorded about requests and models. The metrics and the history share the types here. */
@NullMarked
package dev.glasshive.core.observe;

import org.jspecify.annotations.NullMarked;
