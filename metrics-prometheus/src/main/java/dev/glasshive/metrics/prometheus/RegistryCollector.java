package dev.glasshive.metrics.prometheus;

import dev.glasshive.metrics.Registry;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;

/**
 * Shows a registry inside one of the Prometheus client's, such as the one behind Micrometer's, or one that pushes by
 * OTLP. Leave the client's {@code _created} lines off, as they are by default, if you count on the budget.
 */
public final class RegistryCollector implements MultiCollector {
    private final Registry registry;

    /** Each collection takes a snapshot of this registry. */
    public RegistryCollector(Registry registry) {
        this.registry = registry;
    }

    @Override
    public MetricSnapshots collect() {
        return Snapshots.convert(registry.snapshot(), new MetricSnapshots());
    }
}
