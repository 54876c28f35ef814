package dev.glasshive.scheduler.plugin;

/** Rules hosts out. */
public interface FilterPlugin extends Plugin {
    /**
     * {@link Status#unschedulable} asks for an eviction, {@link Status#waiting} for a later attempt, and {@link
     * Status#unresolvable} rules the host out. A demand for which all hosts are ruled out is refused.
     */
    Status filter(Demand demand, Host host);
}
