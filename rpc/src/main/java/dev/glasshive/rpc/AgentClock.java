package dev.glasshive.rpc;

/** An agent's time and its alarms. Tests pass their own. */
public interface AgentClock {
    long nanoTime();

    /** Runs a quick task no sooner than {@code nanos} from now, unless the result is run first. */
    Runnable after(long nanos, Runnable task);
}
