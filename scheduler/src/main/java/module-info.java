/** Places replicas of models on hosts. Only what a plugin needs is exported; the server takes the rest from the class path. */
module dev.glasshive.scheduler {
    requires dev.glasshive.metrics;
    requires static org.jspecify;

    exports dev.glasshive.scheduler.plugin;
}
