package dev.glasshive.scheduler.plugin;

/** Sets something aside on the chosen host, before the next demand is attempted. */
public interface ReservePlugin extends Plugin {
    Status reserve(Demand demand, Host host);

    /** Called, in reverse order, for each reservation that succeeded in an attempt that then failed. */
    void unreserve(Demand demand, Host host);
}
