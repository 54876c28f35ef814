package dev.glasshive.core.repository.format;

/**
 * A file that holds a model, and is no version of any model that the server lists.
 *
 * @param model the name that it would have
 * @param problem its path, and the remedy
 */
public record UnservedFile(String model, String version, String problem) {}
