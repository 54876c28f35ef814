package dev.glasshive.core.model;

/**
 * Identifies one version of a model, on this node and in a cluster.
 *
 * @param version the label that callers use, which does not change when other versions come or go
 */
public record VersionKey(String name, String version) {}
