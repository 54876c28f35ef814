package dev.glasshive.core.repository.bucket;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The metrics of a bucket and its cache. The bucket is read before the server has a registry, because it holds the
 * server's settings, so the counts until then are kept here. Thread-safe.
 */
final class BucketCounts {
    @GuardedBy("this")
    private final long[] early = new long[Count.values().length];

    @GuardedBy("this")
    private @Nullable Families families;

    enum Count {
        LIST_REQUESTS("glasshive_bucket_list_requests_total", "Pages of the bucket's listing that have been read."),
        GET_REQUESTS("glasshive_bucket_get_requests_total", "Requests for objects of the bucket, settings included."),
        BYTES("glasshive_download_bytes_total", "Bytes that have been read from the bucket."),
        FAILURES("glasshive_download_failures_total", "Downloads of a model's files that have failed."),
        HITS("glasshive_cache_hits_total", "Times that a load has found its files in the cache."),
        EVICTIONS("glasshive_cache_evictions_total", "Files that have left the cache to make room for others.");

        private final String family;
        private final String help;

        Count(String family, String help) {
            this.family = family;
            this.help = help;
        }
    }

    private record Families(Scope scope, List<Counter> counters, Histogram downloads) {}

    synchronized void export(Registry registry, DoubleSupplier cacheBytes, long capacityBytes) {
        EntityKind kind = registry.kind();
        List<Counter> counters = Stream.of(Count.values())
                .map(count -> kind.counter(count.family, count.help))
                .toList();
        Histogram downloads = kind.histogram(
                "glasshive_download_seconds",
                "Downloads of a model's files, with their wait for a connection and for room.",
                Buckets.seconds());
        Gauge used = kind.gauge("glasshive_cache_bytes", "The size of the files in --cache-dir.");
        Gauge capacity = kind.gauge("glasshive_cache_capacity_bytes", "The value of --cache-size.");
        Scope scope = kind.open();
        used.watch(scope, cacheBytes);
        capacity.set(scope, (double) capacityBytes);
        families = new Families(scope, counters, downloads);
        for (Count count : Count.values()) {
            add(count, early[count.ordinal()]);
        }
    }

    synchronized void add(Count count, long amount) {
        if (families == null) {
            early[count.ordinal()] += amount;
        } else {
            families.counters.get(count.ordinal()).add(families.scope, amount);
        }
    }

    synchronized void downloaded(long nanos) {
        if (families != null) {
            families.downloads.observeNanos(families.scope, nanos);
        }
    }
}
