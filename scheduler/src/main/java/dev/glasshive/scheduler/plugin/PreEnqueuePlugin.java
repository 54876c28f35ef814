package dev.glasshive.scheduler.plugin;

/** Decides whether a demand may be attempted at all. */
public interface PreEnqueuePlugin extends Plugin {
    /** {@link Status#waiting} holds the demand at the gate, and {@link Status#unresolvable} refuses it. */
    Status preEnqueue(Demand demand);
}
