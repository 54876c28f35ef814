/** Exact figures for each of many entities, in a scrape of fixed size. */
@SuppressWarnings("module") // the scheduler is compiled after this module
module dev.glasshive.metrics {
    requires static org.jspecify;

    exports dev.glasshive.metrics;
    exports dev.glasshive.time to
            dev.glasshive.scheduler;
}
