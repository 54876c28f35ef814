package dev.glasshive.worker.host;

/** The bytes that a model is expected to take. A measurement can replace {@code expected}, within the two bounds. */
public record SizeEstimate(long least, long expected, long most) {}
