package dev.glasshive.scheduler.plugin;

import java.util.concurrent.CompletionStage;

/** Prepares the chosen host. The plugins run one after the other, and then the scheduler loads the model. */
public interface BindPlugin extends Plugin {
    /**
     * May complete on any thread, within a minute; other demands are attempted meanwhile. {@link Status#unresolvable}
     * refuses the demand, and after any other failure it is attempted again.
     */
    CompletionStage<Status> bind(Demand demand, Host host);
}
