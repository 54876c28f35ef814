package dev.glasshive.worker.host;

/** The bytes that a model should take. A measurement replaces {@code expected}, within the two bounds. */
public record SizeEstimate(long least, long expected, long most) {}
