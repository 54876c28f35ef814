/**
 * The models that the server knows. Each has one {@link ModelEntry}, which alone writes its state. A {@link Registrar}
 * turns changes of the repository and of the store into events for those entries.
 *
 * <p>Lock order: {@link VModelReferences}, then the store's own lock, then a {@link ModelEntry}. Nothing else is locked
 * while an entry is.
 */
@NullMarked
package dev.glasshive.core.model.catalog;

import org.jspecify.annotations.NullMarked;
