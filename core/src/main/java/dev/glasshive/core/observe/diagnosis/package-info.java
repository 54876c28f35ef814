/** Ranks the models and explains why one is slow or failing, from the statistics of this node and its peers. */
@NullMarked
package dev.glasshive.core.observe.diagnosis;

import org.jspecify.annotations.NullMarked;
