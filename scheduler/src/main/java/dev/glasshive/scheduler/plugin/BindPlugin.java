package dev.glasshive.scheduler.plugin;

import java.util.concurrent.CompletionStage;

/** Prepares the chosen host. The plugins run one after the other, and the last, which is built in, loads the model. */
public interface BindPlugin extends Plugin {
    /** May complete on any thread, within a minute. Other demands are attempted meanwhile. */
    CompletionStage<Status> bind(Demand demand, Host host);
}
