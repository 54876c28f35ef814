/** Exact figures for each of many entities, in a scrape of fixed size. */
module dev.glasshive.metrics {
    requires static org.jspecify;

    exports dev.glasshive.metrics;
}
