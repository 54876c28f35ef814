/** Finds models: it scans a {@code source} for names, and has a {@code format} read each into versions. It never writes. */
@NullMarked
package dev.glasshive.core.repository;

import org.jspecify.annotations.NullMarked;
