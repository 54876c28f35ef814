/** Finds the request or load that crashes a worker, by retrying each suspect alone, and remembers the blamed inputs. */
@NullMarked
package dev.glasshive.core.execution.crash;

import org.jspecify.annotations.NullMarked;
