package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The kinds of entity that are exported together, and the budget that they share. */
public final class Registry implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(Registry.class.getName());

    final Clock clock;
    final Names names = new Names();
    final @Nullable Budget budget;
    final long lingerNanos;

    private final long intervalNanos;
    private final int recorderCapacity;
    private final List<EntityKind> kinds = new CopyOnWriteArrayList<>();
    private final @Nullable ScheduledExecutorService maintenance;
    private final AtomicBoolean warnedOfBudget = new AtomicBoolean();
    private final Merger merger = new Merger(this);

    /** Keeps reports in the order of their numbers. It comes before any kind's lock. */
    private final Object reportLock = new Object();

    private volatile long reports;
    private volatile @Nullable AsyncRecorder recorder;
    private boolean closed;

    /** Guarded by the budget's lock. */
    private long lastRoundNanos;

    private Registry(Builder options) {
        clock = options.clock;
        intervalNanos = options.intervalNanos;
        lingerNanos = options.lingerNanos;
        recorderCapacity = options.recorderCapacity;
        lastRoundNanos = clock.nanoTime();
        budget = options.budget == 0 ? null : new Budget(options.budget);
        names.claim(OwnMetrics.ENTITIES, Family.Type.GAUGE);
        require(this, new Budget.Needs(options.reserved, 0, 0));
        maintenance = options.ownThread
                ? Executors.newSingleThreadScheduledExecutor(task -> daemon(task, "glasshive-metrics"))
                : null;
    }

    /** Starts with no budget, the system's clock and a thread of the registry's own. */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * Adds a kind whose entities are told apart by these labels, and compete for the budget. A kind without labels
     * serves for figures of the whole process: its instruments have one series, and take any scope, such as its own
     * {@code open()}.
     */
    public EntityKind kind(String... labelNames) {
        return add(labelNames, labelNames.length == 0 ? 0 : -1);
    }

    /**
     * Adds a kind with few entities, such as routes. Room for this many is set aside, and they are all named; further
     * ones count under {@code __other__}.
     */
    public EntityKind fixedKind(int mostEntities, String... labelNames) {
        if (mostEntities < 1 || labelNames.length == 0) {
            throw new IllegalArgumentException("a fixed kind needs a label, and room for at least one entity");
        }
        return add(labelNames, mostEntities);
    }

    /** This registry's one recorder, whose thread starts at the first call. */
    public synchronized AsyncRecorder asyncRecorder() {
        AsyncRecorder started = recorder;
        if (started == null) {
            started = AsyncRecorder.start(kind(), recorderCapacity);
            recorder = started;
        }
        if (closed) {
            started.stop();
        }
        return started;
    }

    /**
     * The smallest budget that holds the fixed families, the reserved samples and the pinned entities; 0 if there is no
     * budget. Check it once everything is declared.
     */
    public long samplesNeeded() {
        return budget == null ? 0 : budget.lock.call(budget::needed);
    }

    /** The smallest budget that would name every entity that is open now; 0 if there is no budget. */
    public long samplesToNameAll() {
        return budget == null ? 0 : budget.lock.call(budget::neededForAll);
    }

    /** How many entities of this kind the budget can name, beside a like share of the other kinds' open entities. */
    public long roomFor(EntityKind kind) {
        Budget shared = kind.budget();
        return shared == null ? Long.MAX_VALUE : shared.lock.call(() -> shared.roomFor(kind.schema));
    }

    /** Reads every family. It changes nothing that another reader would see, however often it is called. */
    public List<Family> snapshot() {
        flushRecorder();
        List<EntityKind> present = List.copyOf(kinds);
        List<EntityKind> competing =
                present.stream().filter(kind -> kind.budget() != null).toList();
        // Kinds with reserved room are read first, so that the budget has made room for each family that is read.
        Map<EntityKind, KindSnapshot> read = new HashMap<>();
        present.stream().filter(kind -> kind.budget() == null).forEach(kind -> read.put(kind, kind.collect()));
        List<Family> own = new ArrayList<>();
        if (budget != null) {
            budget.lock.run(() -> {
                competing.forEach(kind -> read.put(kind, kind.collect()));
                own.add(OwnMetrics.entities(competing));
            });
        }
        List<Family> families = new ArrayList<>();
        present.forEach(kind -> requireNonNull(read.get(kind)).addFamiliesTo(families));
        families.addAll(own);
        return Collections.unmodifiableList(families);
    }

    /**
     * All that has been recorded so far, for the {@link Merger} of another process. It holds every entity that has been
     * used, with all of its labels, whatever this registry would show. Entities that closed before the first
     * report count under {@code __other__}. It is not for storing: a merger of another release may refuse it.
     */
    public byte[] report() {
        flushRecorder();
        synchronized (reportLock) {
            long sequence = reports + 1;
            reports = sequence;
            return new ProcessReport(
                            sequence,
                            kinds.stream()
                                    .flatMap(kind -> kind.report().stream())
                                    .toList())
                    .toBytes();
        }
    }

    /** This registry's one merger, which takes the reports of other processes. */
    public Merger merger() {
        return merger;
    }

    /**
     * Takes the steps that the clock drives: expiring, deciding who is named, and ending announcements and lingering.
     * The registry's thread does this once a scrape interval, unless it was built {@link Builder#withoutThread}.
     */
    public void maintain() {
        kinds.forEach(kind -> kind.maintain(clock.nanoTime()));
        if (budget == null) {
            return;
        }
        budget.lock.run(() -> {
            long now = clock.nanoTime();
            if (now - lastRoundNanos > 0) {
                NamingRound.make(budget, now, now - lastRoundNanos, intervalNanos);
                lastRoundNanos = now;
            }
        });
        if (samplesNeeded() > budget.limit && warnedOfBudget.compareAndSet(false, true)) {
            LOG.log(
                    System.Logger.Level.WARNING,
                    "the budget of " + budget.limit + " samples is too small: the fixed families and the pins need "
                            + samplesNeeded());
        }
    }

    /** Stops the registry's threads, after recording what the recorder holds. Recording and snapshots still work. */
    @Override
    public synchronized void close() {
        closed = true;
        if (maintenance != null) {
            maintenance.shutdown();
        }
        AsyncRecorder started = recorder;
        if (started != null) {
            started.stop();
        }
    }

    boolean isReporting() {
        return reports > 0;
    }

    @Nullable
    Column column(String name) {
        return kinds.stream()
                .flatMap(kind -> kind.column(name).stream())
                .findFirst()
                .orElse(null);
    }

    void require(Object owner, Budget.Needs needs) {
        if (budget != null) {
            budget.lock.run(() -> budget.require(owner, needs, clock.nanoTime()));
        }
    }

    static Thread daemon(Runnable task, String name) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        return thread;
    }

    static long positiveNanos(Duration duration, String what) {
        if (duration.isNegative() || duration.isZero()) {
            throw new IllegalArgumentException(what + " must be above 0");
        }
        return duration.toNanos();
    }

    private void flushRecorder() {
        AsyncRecorder started = recorder;
        if (started != null) {
            started.flush();
        }
    }

    private EntityKind add(String[] labelNames, int reservedEntities) {
        EntityKind kind = new EntityKind(this, Names.checkLabels(List.of(labelNames)), reservedEntities);
        kinds.add(kind);
        return kind;
    }

    private void maintainOrLog() {
        try {
            maintain();
        } catch (RuntimeException | OutOfMemoryError e) {
            // The executor would silently cancel all later rounds if this one threw.
            LOG.log(System.Logger.Level.ERROR, "the metrics could not be maintained", e);
        }
    }

    /** The settings of a registry. */
    public static final class Builder {

        private Clock clock = new SystemClock();
        private int budget;
        private int reserved;
        private long intervalNanos = Duration.ofSeconds(30).toNanos();
        private long lingerNanos = Duration.ofMinutes(6).toNanos();
        private int recorderCapacity = 8192;
        private boolean ownThread = true;

        private Builder() {}

        /** The most samples in a snapshot. Without it, every entity is named. */
        public Builder budget(int samples) {
            budget = atLeast(1, samples, "the budget");
            return this;
        }

        /** Sets a part of the budget aside for whatever else is in the same scrape, such as the JVM's metrics. */
        public Builder reserve(int samples) {
            reserved = atLeast(0, samples, "the reserve");
            return this;
        }

        /** How often the slowest scraper comes; 30 seconds unless set. */
        public Builder scrapeInterval(Duration interval) {
            intervalNanos = positiveNanos(interval, "the scrape interval");
            return this;
        }

        /** How long counters outlast their last change when their entity is closed or loses its name; 6 minutes. */
        public Builder linger(Duration linger) {
            lingerNanos = linger.isZero() ? 0 : positiveNanos(linger, "the linger time");
            return this;
        }

        /** Sets the size of the recorder's queue, a power of two. Tests make it small, to fill it. */
        Builder recorderCapacity(int samples) {
            recorderCapacity = samples;
            return this;
        }

        /** Replaces the system's clock, as in a test that also calls {@link #withoutThread}. */
        public Builder clock(Clock source) {
            clock = requireNonNull(source);
            return this;
        }

        /** Leaves it to the caller to call {@link Registry#maintain} once a scrape interval. */
        public Builder withoutThread() {
            ownThread = false;
            return this;
        }

        /** Close the registry when done with it, to stop its threads. */
        public Registry build() {
            Registry registry = new Registry(this);
            if (registry.maintenance != null) {
                registry.maintenance.scheduleWithFixedDelay(
                        registry::maintainOrLog, intervalNanos, intervalNanos, TimeUnit.NANOSECONDS);
            }
            return registry;
        }

        private static int atLeast(int least, int value, String what) {
            if (value < least) {
                throw new IllegalArgumentException(what + " must be at least " + least);
            }
            return value;
        }
    }
}
