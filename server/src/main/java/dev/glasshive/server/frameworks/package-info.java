/** Programs that subscribe, own models and vmodels, and are told what happens to them. */
@NullMarked
package dev.glasshive.server.frameworks;

import org.jspecify.annotations.NullMarked;
