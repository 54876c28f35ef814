package dev.glasshive.server.cluster;

import dev.glasshive.server.etcd.Etcd;
import dev.glasshive.server.mesh.CopyRecord;
import dev.glasshive.server.store.StoreException;
import io.etcd.jetcd.op.Op;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Writes one term's records to etcd, in batches, each on the condition that the term has not ended. Thread-safe. */
final class Ledger implements AutoCloseable {
    private final Etcd etcd;
    private final Executor thread;
    private final long fence;

    // Guarded by this object's lock.
    /** At most one for each copy that there is, or that etcd still has. */
    private final Map<Keys.Place, Write> pending = new LinkedHashMap<>();

    private boolean flushing;
    private boolean closed;

    private record Write(Optional<String> value, CompletableFuture<Boolean> stored) {}

    /** {@code fence} is the revision in which the leader's key was made. */
    Ledger(Etcd etcd, Executor thread, long fence) {
        this.etcd = etcd;
        this.thread = thread;
        this.fence = fence;
    }

    /** See {@link Effects#record}. */
    synchronized CompletableFuture<?> record(Keys.Place place, Optional<CopyRecord> record) {
        Write write = new Write(record.map(Keys::encode), new CompletableFuture<>());
        if (closed) {
            write.stored.completeExceptionally(new StoreException("this node is no longer the leader", null));
            return write.stored;
        }
        Write earlier = pending.put(place, write);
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
        failAll(new StoreException("this node is no longer the leader", null));
        pending.clear();
    }

    private void flush() {
        for (Map<Keys.Place, Write> batch = next(); !batch.isEmpty(); batch = next()) {
            List<Op> changes = new ArrayList<>();
            batch.forEach((place, write) -> changes.add(etcd.set(Keys.PREFIX + place.name(), write.value, 0)));
            try {
                if (etcd.transact(List.of(etcd.isAt(Keys.PREFIX + Keys.LEADER, fence)), changes)) {
                    done(batch);
                } else {
                    close();
                }
            } catch (StoreException e) {
                failAll(e);
                etcd.pause();
            }
        }
    }

    /** Names and reasons are short enough for so many to stay under etcd's limit on bytes. */
    private synchronized Map<Keys.Place, Write> next() {
        Map<Keys.Place, Write> batch = new LinkedHashMap<>();
        pending.entrySet().stream()
                .limit(Etcd.MAX_OPERATIONS)
                .forEach(entry -> batch.put(entry.getKey(), entry.getValue()));
        flushing = !batch.isEmpty();
        return batch;
    }

    private synchronized void done(Map<Keys.Place, Write> batch) {
        batch.forEach((place, write) -> {
            pending.remove(place, write);
            write.stored.complete(true);
        });
    }

    private synchronized void failAll(StoreException failure) {
        pending.values().forEach(write -> write.stored.completeExceptionally(failure));
    }
}
