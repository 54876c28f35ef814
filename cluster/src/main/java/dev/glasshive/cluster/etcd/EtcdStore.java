package dev.glasshive.cluster.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.cluster.etcd.PrefixWatcher.Change;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.kv.TxnResponse;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.GetOption;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The store that a cluster's nodes share. Each node reads only its own cache of the keys. Every write also sets one
 * key, the head, and succeeds only if the writer's cache has the latest head. So no node decides on a stale view.
 * The head's value is random, which tells a write from another with the same revision after a restore.
 */
public final class EtcdStore implements Store {
    private static final Logger LOG = LoggerFactory.getLogger(EtcdStore.class);
    private static final String PREFIX = "state/";
    private static final String HEAD = "head";
    private static final Change NO_HEAD = new Change(HEAD, Optional.empty(), ABSENT, 0);
    private static final String UNCERTAIN = "the change may or may not have been saved: ";
    private static final int MAX_ATTEMPTS = 100;

    private final Etcd etcd;
    /** Held for every write, and while listeners run. It is taken before the listeners' locks and that of {@link Etcd}. */
    private final Object lock;

    private final Map<String, Entry> entries = new ConcurrentHashMap<>();
    /** Updates from the watch that are not in the cache yet. They are applied whenever the lock is free. */
    private final BlockingQueue<PrefixWatcher.Update> pending = new LinkedBlockingQueue<>();

    /** Other nodes' snapshots that wait for the lock: at most one from each. */
    private final Queue<Offer> offers = new ConcurrentLinkedQueue<>();

    /** Reads the head for whoever holds the lock. */
    private final ExecutorService reader = Threads.pool("state-read", 1);

    private final ExecutorService thread = Threads.pool("state", 1);
    private final List<Watcher> watchers = new CopyOnWriteArrayList<>();
    private final PrefixWatcher prefixWatcher;
    private volatile boolean following;
    private volatile long heardNanos;

    /** The head as this node has last seen it. It changes only under the lock. */
    private volatile Change head = NO_HEAD;

    @GuardedBy("lock")
    private boolean inStep;

    /** Whether etcd has turned out to be older than the cache, as after a restore. */
    @GuardedBy("lock")
    private boolean rewound;

    private record Watcher(String prefix, Consumer<Entry> listener, boolean includesOwn) {}

    private record Offer(List<Change> snapshot, Change expected, CompletableFuture<Boolean> taken) {}

    /** Another server has written since the step began. */
    private static final class WriteConflict extends RuntimeException {
        private static final long serialVersionUID = 1;

        WriteConflict() {
            super(null, null, false, false);
        }
    }

    /** Whoever holds {@code lock} sees no change but their own. Closing this leaves {@code etcd} open. */
    public EtcdStore(Etcd etcd, Object lock) {
        this.etcd = etcd;
        this.lock = lock;
        this.prefixWatcher = new PrefixWatcher(etcd, PREFIX, HEAD, update -> {
            heardNanos = etcd.nanoTime();
            pending.add(update);
            if (following) {
                thread.execute(this::applyPending);
            }
        });
        applyPending();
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
            synchronized (lock) { // Already held, but Error Prone cannot see that in a lambda.
                head = write(key, value);
                heardNanos = etcd.nanoTime();
                prefixWatcher.expect(head);
                apply(new Entry(key, value, head.revision()), true);
            }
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
                } catch (WriteConflict e) {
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
        thread.execute(this::applyPending);
    }

    public Etcd etcd() {
        return etcd;
    }

    public Change head() {
        return head;
    }

    /** When etcd last told this node of the state. */
    public long heardNanos() {
        return heardNanos;
    }

    /** All keys and the head, sorted by name, for a node that has lost etcd. */
    public CompletableFuture<List<Change>> snapshot() {
        return CompletableFuture.supplyAsync(
                () -> {
                    synchronized (lock) {
                        return Stream.concat(
                                        Stream.of(head),
                                        entries.values().stream()
                                                .map(entry ->
                                                        new Change(entry.key(), entry.value(), entry.revision(), 0)))
                                .sorted(Comparator.comparing(Change::key))
                                .toList();
                    }
                },
                thread);
    }

    /** Takes over another node's snapshot until etcd can be asked, unless the head is no longer {@code expected}. */
    public CompletableFuture<Boolean> adopt(List<Change> snapshot, Change expected) {
        Offer offer = new Offer(snapshot, expected, new CompletableFuture<>());
        offers.add(offer);
        thread.execute(this::takeOffers);
        return offer.taken;
    }

    @Override
    public void close() {
        prefixWatcher.close();
        thread.shutdown();
        reader.shutdown();
    }

    @GuardedBy("lock")
    private Change write(String key, Optional<String> value) {
        Optional<String> token =
                Optional.of(Long.toHexString(ThreadLocalRandom.current().nextLong()));
        AtomicInteger tries = new AtomicInteger();
        TxnResponse answer;
        try {
            answer = etcd.call(client -> {
                tries.incrementAndGet();
                return client.getKVClient()
                        .txn()
                        .If(etcd.isAt(PREFIX + HEAD, head.revision()))
                        .Then(etcd.set(PREFIX + key, value, 0), etcd.set(PREFIX + HEAD, token, 0))
                        .Else(Op.get(etcd.key(PREFIX + HEAD), GetOption.DEFAULT))
                        .commit();
            });
        } catch (StoreException e) {
            throw new StoreException(
                    (etcd.isReachable() && tries.get() == 1 ? "the change cannot be saved: " : UNCERTAIN)
                            + e.getMessage(),
                    e);
        }
        if (answer.isSucceeded()) {
            return new Change(HEAD, token, answer.getHeader().getRevision(), 0);
        } else if (tries.get() == 1) {
            throw new WriteConflict();
        }
        Change found = headOf(answer.getGetResponses().get(0).getKvs().stream().findFirst());
        if (!found.value().equals(token)) {
            throw new StoreException(
                    UNCERTAIN + "a member of etcd has not answered, and another change came since", null);
        }
        return found;
    }

    @GuardedBy("lock")
    private void catchUp() {
        try {
            etcd.refuseIfJustFailed();
            Change latest = awaitHead();
            rewound = hasLostChanges(latest);
            if (rewound) {
                prefixWatcher.relist();
            }
            while (head.revision() < latest.revision() || rewound) {
                PrefixWatcher.Update next = pending.poll(Etcd.TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
                if (next == null) {
                    prefixWatcher.relist();
                    throw new StoreException("this node has not heard of etcd's last changes yet; try again", null);
                }
                applyUpdate(next);
            }
        } catch (StoreException e) {
            throw new StoreException("the change is refused: " + e.getMessage(), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new StoreException("the server is stopping", e);
        }
    }

    /** A node that has lost etcd holds the lock here for seconds, which is just when it needs the other nodes' state. */
    @GuardedBy("lock")
    private Change awaitHead() throws InterruptedException {
        Change before = head;
        Future<Change> reading = reader.submit(this::readHead);
        while (true) {
            try {
                Change latest = reading.get(100, TimeUnit.MILLISECONDS);
                return head.equals(before) ? latest : readHead();
            } catch (TimeoutException e) {
                takeOffers();
            } catch (ExecutionException e) {
                throw new StoreException(
                        String.valueOf(requireNonNullElse(e.getCause(), e).getMessage()), e);
            }
        }
    }

    private void takeOffers() {
        synchronized (lock) {
            for (Offer offer = offers.poll(); offer != null; offer = offers.poll()) {
                boolean takes = head.equals(offer.expected);
                if (takes) {
                    LOG.info("this node has taken the state over from another, which has heard more from etcd");
                    replaceAll(offer.snapshot, offer.expected.revision());
                    prefixWatcher.expect(head);
                    prefixWatcher.relist();
                }
                offer.taken.complete(takes);
            }
        }
    }

    private Change readHead() {
        return headOf(etcd.read(PREFIX + HEAD));
    }

    private static Change headOf(Optional<KeyValue> found) {
        return found.map(entry ->
                        new Change(HEAD, Optional.of(entry.getValue().toString(UTF_8)), entry.getModRevision(), 0))
                .orElse(NO_HEAD);
    }

    /** Whether etcd, whose head this is, has lost a change that the cache has. */
    private boolean hasLostChanges(Change latest) {
        return latest.revision() <= head.revision() && !latest.equals(head);
    }

    private void applyPending() {
        synchronized (lock) {
            for (PrefixWatcher.Update next = pending.poll(); next != null; next = pending.poll()) {
                applyUpdate(next);
            }
        }
    }

    @GuardedBy("lock")
    private void applyUpdate(PrefixWatcher.Update update) {
        if (update.full()) {
            applyListing(update);
            return;
        }
        // This node's own changes are in the cache already.
        long known = head.revision();
        for (Change change : update.changes()) {
            if (change.revision() > known) {
                applyChange(change);
            }
        }
    }

    @GuardedBy("lock")
    private void applyListing(PrefixWatcher.Update update) {
        boolean isOlder = update.revision() < head.revision();
        if (update.restored() || rewound || (isOlder && isBehindCache())) {
            LOG.error(
                    "etcd has been emptied or restored: it has {} keys of state where this node had {}, and what it has counts",
                    Math.max(0, update.changes().size() - 1),
                    entries.size());
        } else if (isOlder) {
            return;
        }
        rewound = false;
        replaceAll(update.changes(), update.revision());
    }

    /** In the order of names, owners come before what they own or refer to, so keys are set in that order and deleted in reverse. */
    @GuardedBy("lock")
    private void replaceAll(List<Change> all, long revision) {
        NavigableSet<String> gone = new TreeSet<>(entries.keySet());
        for (Change change : all) {
            gone.remove(change.key());
            if (!change.key().equals(HEAD) && !get(change.key()).equals(Optional.of(entryOf(change)))) {
                apply(entryOf(change), false);
            }
        }
        gone.descendingSet().forEach(key -> apply(new Entry(key, Optional.empty(), revision), false));
        head = all.stream()
                .filter(change -> change.key().equals(HEAD))
                .findAny()
                .orElse(NO_HEAD);
    }

    /** Tells a restored etcd from a listing that is only older than one of this node's own writes. */
    @GuardedBy("lock")
    private boolean isBehindCache() {
        try {
            return hasLostChanges(readHead());
        } catch (StoreException e) {
            prefixWatcher.relist();
            return false;
        }
    }

    @GuardedBy("lock")
    private void applyChange(Change change) {
        if (change.key().equals(HEAD)) {
            head = change.value().isPresent() ? change : NO_HEAD;
        } else {
            apply(entryOf(change), false);
        }
    }

    private void apply(Entry entry, boolean own) {
        entries.compute(entry.key(), (key, old) -> entry.value().isPresent() ? entry : null);
        for (Watcher watcher : watchers) {
            try {
                if (entry.key().startsWith(watcher.prefix) && (watcher.includesOwn || !own)) {
                    watcher.listener.accept(entry);
                }
            } catch (RuntimeException e) {
                LOG.error("the change of {} in etcd cannot be followed: {}", Text.quote(entry.key()), e.getMessage());
            }
        }
    }

    private static Entry entryOf(Change change) {
        return new Entry(change.key(), change.value(), change.revision());
    }
}
