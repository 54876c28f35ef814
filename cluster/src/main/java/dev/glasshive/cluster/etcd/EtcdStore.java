package dev.glasshive.cluster.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.kv.TxnResponse;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A store that servers share. Each keeps a copy, and reads only that. Every write also sets one key, the head, and goes
 * through only if the writer's copy has the last head: so no server ever decides on a view that another has overtaken.
 */
public final class EtcdStore implements Store {
    private static final Logger LOG = LoggerFactory.getLogger(EtcdStore.class);
    private static final String PREFIX = "state/";
    private static final String HEAD = "head";
    private static final int MAX_ATTEMPTS = 100;

    private final Etcd etcd;
    /** Held for every write, and while listeners run. */
    private final Object lock;

    private final Map<String, Entry> entries = new ConcurrentHashMap<>();
    /** Emptied whenever the lock is free. */
    private final BlockingQueue<PrefixWatcher.Update> unheard = new LinkedBlockingQueue<>();

    private final ExecutorService thread = Threads.pool("state", 1);
    private final List<Watcher> watchers = new CopyOnWriteArrayList<>();
    private final PrefixWatcher mirror;
    private volatile boolean following;

    // Guarded by the lock.
    private long head;
    private boolean inStep;
    /** Whether etcd has turned out to be older than the copy, as after a restore. */
    private boolean rewound;

    private record Watcher(String prefix, Consumer<Entry> listener, boolean hearsOwn) {}

    /** Another server has written since the step began. */
    private static final class Overtaken extends RuntimeException {
        private static final long serialVersionUID = 1;

        Overtaken() {
            super(null, null, false, false);
        }
    }

    /** Whoever holds {@code lock} sees no change but their own. Closing this leaves {@code etcd} open. */
    public EtcdStore(Etcd etcd, Object lock) {
        this.etcd = etcd;
        this.lock = lock;
        this.mirror = new PrefixWatcher(etcd, PREFIX, update -> {
            unheard.add(update);
            if (following) {
                thread.execute(this::hearAll);
            }
        });
        hearAll();
    }

    @Override
    public Optional<Entry> get(String key) {
        return Optional.ofNullable(entries.get(key));
    }

    @Override
    public boolean compareAndSet(String key, long expected, Optional<String> value) {
        int bytes = (key + value.orElse("")).getBytes(UTF_8).length;
        if (bytes > Etcd.MAX_REQUEST_BYTES) {
            throw new StoreException(
                    "the change cannot be saved: it has " + bytes + " bytes, and etcd takes " + Etcd.MAX_REQUEST_BYTES,
                    null);
        }
        return atomically(() -> {
            if (get(key).map(Entry::revision).orElse(ABSENT) != expected) {
                return false;
            }
            head = write(key, value);
            apply(new Entry(key, value, head), true);
            return true;
        });
    }

    @Override
    public <T> T atomically(Supplier<T> step) {
        synchronized (lock) {
            if (inStep) {
                return step.get();
            }
            for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
                catchUp();
                inStep = true;
                try {
                    return step.get();
                } catch (Overtaken e) {
                    LOG.debug("a change is tried again, since another came first");
                } finally {
                    inStep = false;
                }
            }
            throw new StoreException(
                    "the change is refused, because other nodes' changes came first " + MAX_ATTEMPTS
                            + " times; try again",
                    null);
        }
    }

    @Override
    public Runnable watch(String prefix, Consumer<Entry> listener) {
        Watcher watcher = new Watcher(prefix, listener, true);
        synchronized (lock) {
            entries.values().stream()
                    .filter(entry -> entry.key().startsWith(prefix))
                    .sorted(Comparator.comparing(Entry::key))
                    .forEach(listener);
            watchers.add(watcher);
        }
        return () -> watchers.remove(watcher);
    }

    @Override
    public void watchOthers(String prefix, Consumer<Entry> listener) {
        watchers.add(new Watcher(prefix, listener, false));
    }

    @Override
    public void follow() {
        following = true;
        thread.execute(this::hearAll);
    }

    @Override
    public void close() {
        mirror.close();
        thread.shutdown();
    }

    private long write(String key, Optional<String> value) {
        TxnResponse answer;
        try {
            answer = etcd.commit(
                    List.of(etcd.isAt(PREFIX + HEAD, head)),
                    List.of(etcd.set(PREFIX + key, value, 0), etcd.set(PREFIX + HEAD, Optional.of(""), 0)));
        } catch (StoreException e) {
            throw new StoreException(
                    (etcd.isReachable()
                                    ? "the change cannot be saved: "
                                    : "the change may or may not have been saved: ")
                            + e.getMessage(),
                    e);
        }
        if (!answer.isSucceeded()) {
            throw new Overtaken();
        }
        return answer.getHeader().getRevision();
    }

    private void catchUp() {
        try {
            etcd.refuseIfJustFailed();
            long latest = readHead();
            rewound = latest < head;
            while (head < latest || rewound) {
                PrefixWatcher.Update next = unheard.poll(Etcd.TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
                if (next == null) {
                    mirror.readAnew();
                    throw new StoreException("this node has not heard of etcd's last changes yet; try again", null);
                }
                hear(next);
            }
        } catch (StoreException e) {
            throw new StoreException("the change is refused: " + e.getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new StoreException("the server is stopping", e);
        }
    }

    private long readHead() {
        return etcd.read(PREFIX + HEAD).map(KeyValue::getModRevision).orElse(ABSENT);
    }

    private void hearAll() {
        synchronized (lock) {
            for (PrefixWatcher.Update next = unheard.poll(); next != null; next = unheard.poll()) {
                hear(next);
            }
        }
    }

    private void hear(PrefixWatcher.Update update) {
        if (update.whole()) {
            replaceAll(update);
            return;
        }
        // Own changes have been applied already.
        long known = head;
        for (PrefixWatcher.Change change : update.changes()) {
            if (change.revision() > known) {
                take(change);
            }
        }
    }

    /** By name, what owns comes before what is owned and referred to; deletions go the other way. */
    private void replaceAll(PrefixWatcher.Update update) {
        if (update.revision() < head && !rewound && !isOlderThanTheCopy()) {
            return;
        }
        if (update.revision() < head || rewound) {
            LOG.error(
                    "etcd has been emptied or restored: it has {} keys of state where this node had {}, and what it has counts",
                    Math.max(0, update.changes().size() - 1),
                    entries.size());
            thread.execute(this::markFormat);
        }
        rewound = false;
        head = ABSENT;
        NavigableSet<String> gone = new TreeSet<>(entries.keySet());
        for (PrefixWatcher.Change change : update.changes()) {
            gone.remove(change.key());
            if (!get(change.key()).equals(Optional.of(entryOf(change)))) {
                take(change);
            }
        }
        gone.descendingSet().forEach(key -> apply(new Entry(key, Optional.empty(), update.revision()), false));
    }

    private void markFormat() {
        try {
            etcd.markFormat();
        } catch (StoreException e) {
            LOG.debug("the next node to start marks the format", e);
        }
    }

    /** Or else an own write has only overtaken the reading. */
    private boolean isOlderThanTheCopy() {
        try {
            return readHead() < head;
        } catch (StoreException e) {
            mirror.readAnew();
            return false;
        }
    }

    private void take(PrefixWatcher.Change change) {
        if (change.key().equals(HEAD)) {
            head = change.value().isPresent() ? change.revision() : ABSENT;
        } else {
            apply(entryOf(change), false);
        }
    }

    private void apply(Entry entry, boolean own) {
        entries.compute(entry.key(), (key, old) -> entry.value().isPresent() ? entry : null);
        for (Watcher watcher : watchers) {
            try {
                if (entry.key().startsWith(watcher.prefix) && (watcher.hearsOwn || !own)) {
                    watcher.listener.accept(entry);
                }
            } catch (RuntimeException e) {
                LOG.error("the change of {} in etcd cannot be followed: {}", Text.quote(entry.key()), e.getMessage());
            }
        }
    }

    private static Entry entryOf(PrefixWatcher.Change change) {
        return new Entry(change.key(), change.value(), change.revision());
    }
}
