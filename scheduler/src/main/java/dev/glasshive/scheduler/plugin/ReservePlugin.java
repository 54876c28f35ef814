package dev.glasshive.scheduler.plugin;

/** Sets something aside on the chosen host, before the next demand is attempted. */
public interface ReservePlugin extends Plugin {
    /** Anything but a success ends the attempt. */
    Status reserve(Demand demand, Host host);

    /**
     * Called, in reverse order, for each reservation that succeeded in an attempt that then failed. It is not called
     * when a replica that has loaded goes.
     */
    void unreserve(Demand demand, Host host);
}
