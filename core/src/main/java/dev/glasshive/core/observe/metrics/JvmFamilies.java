package dev.glasshive.core.observe.metrics;

import io.prometheus.metrics.instrumentation.jvm.JvmBufferPoolMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmClassLoadingMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmRuntimeInfoMetric;
import io.prometheus.metrics.instrumentation.jvm.JvmThreadsMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import io.prometheus.metrics.model.snapshots.SummarySnapshot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** The JVM's and the process's families. They are set up at the first scrape, so that start-up does not pay for it. */
final class JvmFamilies {
    /** The samples set aside in the budget. With OpenJDK's collectors there are about 100. */
    static final int MAX_SAMPLES = 128;

    private static final PrometheusRegistry REGISTRY = new PrometheusRegistry();

    static {
        ProcessMetrics.builder().register(REGISTRY);
        JvmMemoryMetrics.builder().register(REGISTRY);
        JvmBufferPoolMetrics.builder().register(REGISTRY);
        JvmGarbageCollectorMetrics.builder().register(REGISTRY);
        JvmThreadsMetrics.builder().register(REGISTRY);
        JvmClassLoadingMetrics.builder().register(REGISTRY);
        JvmRuntimeInfoMetric.builder().register(REGISTRY);
    }

    private JvmFamilies() {}

    /** On a JVM with very many memory pools the largest families are left out, so that the budget holds. */
    static MetricSnapshots read() {
        List<MetricSnapshot> families =
                new ArrayList<>(REGISTRY.scrape().stream().toList());
        while (families.stream().mapToInt(JvmFamilies::samples).sum() > MAX_SAMPLES) {
            families.remove(Collections.max(families, Comparator.comparingInt(JvmFamilies::samples)));
        }
        return new MetricSnapshots(families);
    }

    private static int samples(MetricSnapshot family) {
        return family.getDataPoints().size() * (family instanceof SummarySnapshot ? 2 : 1);
    }
}
