package dev.glasshive.core.config;

import java.nio.file.Path;

/**
 * Where a server stores the changes that it has acknowledged.
 *
 * @param chosen whether the operator named the folder. If so, the server does not start without it; otherwise only
 * changes fail
 */
public record StateSettings(Path folder, boolean chosen) {}
