package dev.glasshive.forest.engine;

/** A tree has a cycle. Unlike other faults, this one must not be left to another runtime, which might never return. */
public final class CycleException extends Exception {
    private static final long serialVersionUID = 1;

    public CycleException(String message) {
        super(message);
    }
}
