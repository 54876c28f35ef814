package dev.glasshive.scheduler.plugin;

/** Implements one or more of the extension points. {@link java.util.ServiceLoader} finds it as this interface. */
public interface Plugin {
    /** For the settings, the metrics and the reasons: lower-case letters, digits and _. */
    String name();

    /** Called once, before anything else. Run {@code retry}, on any thread, when what made a demand wait has changed. */
    default void start(Runnable retry) {}
}
