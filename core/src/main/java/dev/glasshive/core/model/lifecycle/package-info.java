/**
 * The rules by which a model changes state, as a plain function: {@link ModelStateMachine#apply} takes a snapshot and
 * an event, and gives the next snapshot and its effects. Nothing here locks, waits or reads a file.
 */
@NullMarked
package dev.glasshive.core.model.lifecycle;

import org.jspecify.annotations.NullMarked;
