/**
 * What a scheduler plugin implements, and what it is shown. Plugins are called on one thread and must not block; what
 * they are shown is good for the call alone. Implement only the {@code Plugin} interfaces: the others may gain methods,
 * and enums may gain constants.
 */
@NullMarked
package dev.glasshive.scheduler.plugin;

import org.jspecify.annotations.NullMarked;
