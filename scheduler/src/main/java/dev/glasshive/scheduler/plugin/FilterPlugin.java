package dev.glasshive.scheduler.plugin;

/** Rules hosts out. */
public interface FilterPlugin extends Plugin {
    Status filter(Demand demand, Host host);
}
