package dev.glasshive.metrics.prometheus;

import dev.glasshive.metrics.Registry;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.Map;

/**
 * Shows a registry inside one of the Prometheus client's, such as the one behind Micrometer's, or one that pushes by
 * OTLP. Leave the client's {@code _created} lines off, as they are by default, if you count on the budget.
 */
public final class RegistryCollector implements MultiCollector {
    private final Registry registry;
    private final Labels commonLabels;

    /** Each collection takes a snapshot of this registry. */
    public RegistryCollector(Registry registry) {
        this(registry, Map.of());
    }

    /** Adds these labels to every series that has none of the same name, as Micrometer does with its common tags. */
    public RegistryCollector(Registry registry, Map<String, String> commonLabels) {
        this.registry = registry;
        Labels.Builder labels = Labels.builder();
        commonLabels.forEach(labels::label);
        this.commonLabels = labels.build();
    }

    @Override
    public MetricSnapshots collect() {
        return Snapshots.convert(registry.snapshot(), commonLabels, new MetricSnapshots());
    }
}
