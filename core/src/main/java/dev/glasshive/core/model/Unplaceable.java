package dev.glasshive.core.model;

/** The scheduler has found no place for a model. The message gives its plugins' reasons. */
public final class Unplaceable extends Exception {
    private static final long serialVersionUID = 1;

    public Unplaceable(String reasons) {
        super(reasons, null, false, false);
    }
}
