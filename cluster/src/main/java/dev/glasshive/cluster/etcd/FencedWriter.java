package dev.glasshive.cluster.etcd;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.state.StoreException;
import io.etcd.jetcd.op.Op;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Writes a leader's keys to etcd in batches, each on the condition that the leader's term has not ended. Thread-safe.
 * Futures complete under this object's lock, so their callbacks must take no other.
 */
public final class FencedWriter implements AutoCloseable {
    private final Etcd etcd;
    private final Executor thread;
    private final String leaderKey;
    private final long fence;

    /** The latest write of each key. */
    @GuardedBy("this")
    private final Map<String, Write> pending = new LinkedHashMap<>();

    @GuardedBy("this")
    private boolean flushing;

    @GuardedBy("this")
    private boolean closed;

    private record Write(Optional<String> value, CompletableFuture<Boolean> stored) {}

    /** {@code fence} is the revision in which the leader's key was made. */
    public FencedWriter(Etcd etcd, Executor thread, String leaderKey, long fence) {
        this.leaderKey = leaderKey;
        this.etcd = etcd;
        this.thread = thread;
        this.fence = fence;
    }

    /** An empty value deletes the key. Even after the future has failed, the write is retried until the term ends. */
    public synchronized CompletableFuture<?> write(String name, Optional<String> value) {
        Write write = new Write(value, new CompletableFuture<>());
        if (closed) {
            write.stored.completeExceptionally(deposed());
            return write.stored;
        }
        Write earlier = pending.put(name, write);
        if (earlier != null) {
            write.stored.thenApply(earlier.stored::complete).exceptionally(earlier.stored::completeExceptionally);
        }
        if (!flushing) {
            flushing = true;
            thread.execute(this::flush);
        }
        return write.stored;
    }

    @Override
    public synchronized void close() {
        closed = true;
        failAll(deposed());
        pending.clear();
    }

    private static StoreException deposed() {
        return new StoreException("this node is no longer the leader", null);
    }

    private void flush() {
        for (Map<String, Write> batch = next(); !batch.isEmpty(); batch = next()) {
            List<Op> changes = new ArrayList<>();
            batch.forEach((name, write) -> changes.add(etcd.set(name, write.value, 0)));
            try {
                if (etcd.transact(List.of(etcd.isAt(leaderKey, fence)), changes)) {
                    completeAll(batch);
                } else {
                    close();
                }
            } catch (StoreException e) {
                failAll(e);
                etcd.pause();
            }
        }
    }

    /** Names and reasons are short enough that a full batch stays under etcd's limit on bytes. */
    private synchronized Map<String, Write> next() {
        Map<String, Write> batch = new LinkedHashMap<>();
        pending.entrySet().stream()
                .limit(Etcd.MAX_OPERATIONS)
                .forEach(entry -> batch.put(entry.getKey(), entry.getValue()));
        flushing = !batch.isEmpty();
        return batch;
    }

    private synchronized void completeAll(Map<String, Write> batch) {
        batch.forEach((name, write) -> {
            pending.remove(name, write);
            write.stored.complete(true);
        });
    }

    private synchronized void failAll(StoreException failure) {
        pending.values().forEach(write -> write.stored.completeExceptionally(failure));
    }
}
