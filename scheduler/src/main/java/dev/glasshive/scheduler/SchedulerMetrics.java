package dev.glasshive.scheduler;

import dev.glasshive.metrics.AsyncRecorder;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.scheduler.plugin.Plugin;
import dev.glasshive.scheduler.plugin.Status;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The scheduler's families. The plugins' calls go through the registry's recorder, since their labels vary. */
final class SchedulerMetrics {
    /** This covers every series of the built-in plugins. A user's plugin gets room for every status. */
    private static final int BUILT_IN_SERIES = 24;

    private static final List<String> CODES = lowerCase(Status.Code.values());
    private static final List<String> PARTS = lowerCase(QueuePart.values());

    private final AsyncRecorder recorder;
    private final Histogram pluginDuration;
    private final EnumCounter<Result> attempts;
    private final Scope whole;
    private final AtomicIntegerArray waiting = new AtomicIntegerArray(PARTS.size());

    /** How an attempt ended. */
    enum Result {
        SCHEDULED,
        UNSCHEDULABLE,
        ERROR
    }

    SchedulerMetrics(Registry registry, List<Plugin> added) {
        recorder = registry.asyncRecorder();
        long pairs = Stream.of(ExtensionPoint.values())
                .flatMap(point -> added.stream().filter(point.type::isInstance))
                .count();
        pluginDuration = registry.fixedKind(
                        BUILT_IN_SERIES + (int) pairs * CODES.size(), "plugin", "extension_point", "status")
                .histogram(
                        "glasshive_scheduler_plugin_execution_duration_seconds",
                        "Time that each call of a plugin took.",
                        Buckets.of(0.000005, 0.00005, 0.0005, 0.005, 0.05, 0.5, 5, 60));
        EntityKind queues = registry.fixedKind(PARTS.size(), "queue");
        Gauge pending = queues.gauge("glasshive_scheduler_pending_models", "Copies that wait to be placed.");
        PARTS.forEach(part -> pending.watch(queues.open(part), () -> waiting.get(PARTS.indexOf(part))));
        EntityKind process = registry.kind();
        attempts = process.enumCounter(
                "glasshive_scheduler_attempts_total", "Attempts to place a copy.", "result", Result.class);
        whole = process.open();
    }

    void called(String plugin, ExtensionPoint point, Status.Code code, long nanos) {
        recorder.observe(pluginDuration, nanos / 1e9, plugin, point.label, CODES.get(code.ordinal()));
    }

    void moved(@Nullable QueuePart from, @Nullable QueuePart to) {
        if (from != null) {
            waiting.decrementAndGet(from.ordinal());
        }
        if (to != null) {
            waiting.incrementAndGet(to.ordinal());
        }
    }

    Map<String, Long> figures() {
        Map<String, Long> figures = new LinkedHashMap<>();
        PARTS.forEach(part -> figures.put("pending_" + part, (long) waiting.get(PARTS.indexOf(part))));
        for (Result result : Result.values()) {
            figures.put("attempts_" + result.name().toLowerCase(Locale.ROOT), attempts.value(whole, result));
        }
        return figures;
    }

    void attempted(Status.Code code) {
        attempts.increment(
                whole,
                switch (code) {
                    case SUCCESS -> Result.SCHEDULED;
                    case ERROR -> Result.ERROR;
                    default -> Result.UNSCHEDULABLE;
                });
    }

    private static List<String> lowerCase(Enum<?>[] constants) {
        return Stream.of(constants)
                .map(constant -> constant.name().toLowerCase(Locale.ROOT))
                .toList();
    }
}
