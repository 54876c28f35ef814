package dev.glasshive.core.config;

import java.nio.file.Path;

/**
 * Where a server keeps what it has acknowledged.
 *
 * @param chosen whether the operator named the folder. If so it must be usable, and otherwise only changes need it
 */
public record StateSettings(Path folder, boolean chosen) {}
