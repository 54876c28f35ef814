/**
 * The interfaces that a scheduler plugin implements, and the views that it is given. Plugins are called on one thread
 * and must not block, and a view is valid only during the call. Implement only the {@code Plugin} interfaces: the
 * others may gain methods, and enums may gain constants.
 */
@NullMarked
package dev.glasshive.scheduler.plugin;

import org.jspecify.annotations.NullMarked;
