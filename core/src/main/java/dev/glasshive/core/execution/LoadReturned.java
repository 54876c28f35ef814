package dev.glasshive.core.execution;

/** Ends a load that has not begun, because its worker is held up by another. It should be placed anew. */
public final class LoadReturned extends Exception {
    private static final long serialVersionUID = 1;

    public LoadReturned() {
        super("its worker is held up by another load", null, false, false);
    }
}
