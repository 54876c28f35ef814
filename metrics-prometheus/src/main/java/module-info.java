/** Writes a registry's figures for Prometheus. */
@SuppressWarnings("requires-transitive-automatic") // the Prometheus client has no descriptors
module dev.glasshive.metrics.prometheus {
    requires transitive dev.glasshive.metrics;
    requires transitive io.prometheus.metrics.model;
    requires io.prometheus.writer.text;
    requires static org.jspecify;

    exports dev.glasshive.metrics.prometheus;
}
