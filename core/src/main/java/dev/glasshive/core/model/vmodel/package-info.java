/** Virtual models: names that stand for a model, and move to another without dropping a request. */
@NullMarked
package dev.glasshive.core.model.vmodel;

import org.jspecify.annotations.NullMarked;
