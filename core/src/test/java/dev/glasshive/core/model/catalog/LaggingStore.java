package dev.glasshive.core.model.catalog;

import dev.glasshive.core.state.Store;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A store that other nodes write to as well, and whose watch reports their writes some time later. */
final class LaggingStore implements Store {
    private final Map<String, Entry> seen = new TreeMap<>();
    private final Queue<Entry> unseen = new ArrayDeque<>();
    private final List<Watcher> watchers = new ArrayList<>();
    private final Object lock;
    private final Executor later;
    private long revision;

    /** The keys that this node has set or deleted, in order. */
    final List<String> ownWrites = new ArrayList<>();

    private record Watcher(String prefix, Consumer<Entry> listener, boolean hearsOwn) {}

    LaggingStore(Object lock, Executor later) {
        this.lock = lock;
        this.later = later;
    }

    /** A null value deletes the key. */
    void writeFromOtherNode(String key, String value) {
        unseen.add(new Entry(key, Optional.ofNullable(value), ++revision));
        later.execute(this::catchUp);
    }

    void catchUp() {
        for (Entry next = unseen.poll(); next != null; next = unseen.poll()) {
            apply(next, false);
        }
    }

    @Override
    public Optional<Entry> get(String key) {
        return Optional.ofNullable(seen.get(key));
    }

    @Override
    public boolean compareAndSet(String key, long expected, Optional<String> value) {
        catchUp();
        boolean matches = get(key).map(Entry::revision).orElse(ABSENT) == expected;
        if (matches) {
            ownWrites.add(key);
            apply(new Entry(key, value, ++revision), true);
        }
        return matches;
    }

    @Override
    public <T> T atomically(Supplier<T> step) {
        catchUp();
        return step.get();
    }

    @Override
    public Runnable watch(String prefix, Consumer<Entry> listener) {
        seen.values().stream().filter(entry -> entry.key().startsWith(prefix)).forEach(listener);
        Watcher watcher = new Watcher(prefix, listener, true);
        watchers.add(watcher);
        return () -> watchers.remove(watcher);
    }

    @Override
    public void watchOthers(String prefix, Consumer<Entry> listener) {
        watchers.add(new Watcher(prefix, listener, false));
    }

    @Override
    public void close() {}

    private void apply(Entry entry, boolean own) {
        synchronized (lock) {
            seen.compute(entry.key(), (key, old) -> entry.value().isPresent() ? entry : null);
            watchers.stream()
                    .filter(watcher -> entry.key().startsWith(watcher.prefix) && (watcher.hearsOwn || !own))
                    .forEach(watcher -> watcher.listener.accept(entry));
        }
    }
}
