package dev.glasshive.worker.host;

import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.Instruments;
import dev.glasshive.metrics.Scope;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;

/** The families that a {@link ModelRuntime} records for each model. */
public final class RuntimeFamilies {
    private final Map<RuntimeMetric, ObjDoubleConsumer<Scope>> instruments = new HashMap<>();

    public RuntimeFamilies(Instruments kind, List<RuntimeMetric> metrics) {
        metrics.forEach(metric -> instruments.put(metric, declare(kind, metric)));
    }

    public void record(RuntimeMetric metric, Scope scope, double value) {
        ObjDoubleConsumer<Scope> instrument = instruments.get(metric);
        if (instrument == null) {
            throw undeclared(metric);
        }
        instrument.accept(scope, value);
    }

    static IllegalArgumentException undeclared(RuntimeMetric metric) {
        return new IllegalArgumentException(metric.name() + " is not one of the runtime's metrics");
    }

    public static ObjDoubleConsumer<Scope> declare(Instruments kind, RuntimeMetric metric) {
        return switch (metric.type()) {
            case COUNTER -> {
                Counter counter = kind.counter(metric.name(), metric.help());
                yield (scope, value) -> counter.add(scope, (long) value);
            }
            case GAUGE -> kind.gauge(metric.name(), metric.help())::set;
            case HISTOGRAM -> {
                double[] bounds = metric.bounds().stream()
                        .mapToDouble(Double::doubleValue)
                        .toArray();
                yield kind.histogram(metric.name(), metric.help(), Buckets.of(bounds))::observe;
            }
        };
    }
}
