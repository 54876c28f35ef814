package dev.glasshive.scheduler.plugin;

import java.util.Optional;

/** One version of a model. It is the same object for as long as the version is registered. */
public interface Model {
    String name();

    /** For a version whose label is not a number, such as {@code v1.2.0}, this is arbitrary and differs between nodes. */
    long version();

    /** The version as callers spell it, which identifies it within its model. */
    default String versionLabel() {
        return Long.toString(version());
    }

    /** The {@code type} in its settings. */
    String type();

    /** The name of the framework that owns it; empty if the operator does. */
    String framework();

    /** Whether it must never be evicted. */
    boolean isPinned();

    /** Why the model is quarantined; empty if it is not. */
    Optional<String> quarantine();
}
