package dev.glasshive.api.security;

import dev.glasshive.common.FileReloader;
import dev.glasshive.common.RateLimiter;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.observe.metrics.CallerMetrics;
import dev.glasshive.metrics.Clock;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The callers that the file of {@code --callers} lists now, by the hashes of their keys. Thread-safe. */
public final class Callers {
    private final CallerMetrics metrics;
    private final Clock clock;
    private volatile Map<String, Caller> byKeyHash = Map.of();

    /** By name, so that neither a reload nor a new key gives a caller a fresh burst. Only {@link #replace} uses it. */
    private Map<String, RateLimiter> limiters = Map.of();

    private Callers(CallerMetrics metrics, Clock clock) {
        this.metrics = metrics;
        this.clock = clock;
    }

    /** Reads the file, and follows its changes. Throws a {@link SettingsException} if it cannot be used now. */
    public static Callers watching(Path file, FileReloader reloader, CallerMetrics metrics, Clock clock) {
        Callers callers = new Callers(metrics, clock);
        reloader.watch(List.of(file), () -> CallersFile.read(file), callers::replace);
        return callers;
    }

    /** The time that this takes can tell something of a hash, but a hash does not give the key. */
    @Nullable
    Caller withKeyHash(String hash) {
        return byKeyHash.get(hash);
    }

    private void replace(List<CallersFile.Entry> entries) {
        Map<String, RateLimiter> kept = new HashMap<>();
        Map<String, Caller> callers = new HashMap<>();
        for (CallersFile.Entry entry : entries) {
            RateLimiter limiter = limiters.getOrDefault(entry.name(), new RateLimiter(clock));
            kept.put(entry.name(), limiter);
            Caller caller = Caller.named(
                    entry.name(),
                    entry.models(),
                    entry.maxRate().map(rate -> new Caller.Rate(rate, limiter)).orElse(null));
            entry.keyHashes().forEach(hash -> callers.put(hash, caller));
        }
        // The counters come first, so that a new caller's first request is counted.
        metrics.follow(kept.keySet());
        limiters = kept;
        byKeyHash = callers;
    }
}
