/** Programs that subscribe, own models and vmodels, and are told what happens to them. */
@NullMarked
package dev.glasshive.core.tenant;

import org.jspecify.annotations.NullMarked;
