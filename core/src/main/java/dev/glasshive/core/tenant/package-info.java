/** Frameworks: client programs that subscribe, own models and vmodels, and receive their events. */
@NullMarked
package dev.glasshive.core.tenant;

import org.jspecify.annotations.NullMarked;
