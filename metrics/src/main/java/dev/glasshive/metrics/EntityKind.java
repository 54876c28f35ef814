package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import dev.glasshive.metrics.Export.Rows;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A kind of entity, such as a tenant: its instruments, how it is shown, and the scopes of those that are open. An
 * instrument or an option that comes after the first scope throws {@link IllegalStateException}.
 */
public final class EntityKind extends Instruments {
    private static final System.Logger LOG = System.getLogger(EntityKind.class.getName());
    private static final int UNLIMITED = Integer.MAX_VALUE;

    final Schema schema;
    final Clock clock;

    /** Guards the ledger and the outbox. The kinds that compete for a budget share the budget's. */
    final LedgerLock ledgerLock;

    /**
     * Guards declarations, and the decision of which scopes are open. It is held only briefly. Lock order:
     * {@link #ledgerLock}, then this, then the budget's lock if that is another. Trying a ledger lock never waits, so
     * it may come at any point.
     */
    final Object lock = new Object();

    private final Registry registry;

    /** The scopes that are in the ledger. Changed under the ledger lock. */
    private final Map<Object, Scope> scopes = new ConcurrentHashMap<>();

    /** The scopes that have been opened, and wait for the ledger lock. They can be recorded in already. */
    private final Map<Object, Scope> joining = new ConcurrentHashMap<>();

    private final AtomicInteger openScopes = new AtomicInteger();

    /** Whether room is reserved for all of its entities, so that they need not compete. */
    private final boolean reserved;

    private final Outbox outbox = new Outbox();

    private int limit;
    private volatile boolean warnedOfValues;
    private volatile @Nullable IdleExpiry expiry;

    /** Made when the first scope opens, which fixes the schema. */
    private volatile @Nullable Ledger ledger;

    /** {@code reservedEntities} is negative for a kind that competes. */
    EntityKind(Registry registry, List<String> labelNames, int reservedEntities) {
        super(Export.ALL_LABELS);
        this.registry = registry;
        this.schema = new Schema(labelNames);
        this.clock = registry.clock;
        this.reserved = reservedEntities >= 0;
        this.limit = reserved ? reservedEntities : UNLIMITED;
        Budget budget = budget();
        this.ledgerLock = budget == null ? new LedgerLock() : budget.lock;
    }

    /** Shows only these labels; entities that then look the same are summed. With none, there is one series for all. */
    public EntityKind showLabels(List<String> labels) {
        return configure("showLabels", () -> schema.show(List.copyOf(labels)));
    }

    /**
     * Of the families that are declared after this call, shows only those whose names pass, so that more entities fit in
     * the budget. The others still record and rank. Totals and timestamps are always shown.
     */
    public EntityKind showFamilies(Predicate<String> names) {
        return configure("showFamilies", () -> schema.shownFamilies = requireNonNull(names));
    }

    /** Keeps at most this many scopes open. What is recorded for further entities counts under {@code __other__}. */
    public EntityKind limit(int entities) {
        if (entities < 1 || reserved) {
            throw new IllegalArgumentException(reserved ? "this kind has its limit" : "the limit must be at least 1");
        }
        return configure("limit", () -> limit = entities);
    }

    /** Closes a scope in which nothing has changed for this long, unless it is pinned or a gauge watches through it. */
    public EntityKind expireAfter(Duration idle) {
        long nanos = Registry.positiveNanos(idle, "the idle time");
        return configure("expireAfter", () -> expiry = new IdleExpiry(nanos));
    }

    /**
     * Names an entity ahead of busier ones while its {@code part} is more than {@code factor} times its {@code whole},
     * such as failures that are more than 0.05 of its calls. Such entities get up to half of the room for names.
     *
     * @param least the smallest {@code part} that counts. It must also have risen in two scrape intervals
     * @param window the time constant with which both quantities decay
     */
    public EntityKind nameFirst(Quantity part, double factor, Quantity whole, int least, Duration window) {
        if (part.kind != this || whole.kind != this || !(factor > 0) || least < 1) {
            throw new IllegalArgumentException("nameFirst needs two quantities of this kind, and numbers above 0");
        }
        long nanos = Registry.positiveNanos(window, "the window");
        return addThreshold(thresholds ->
                thresholds.ratios.add(new Thresholds.Ratio(part.signal, factor, whole.signal, least, nanos)));
    }

    /**
     * Declares families that never carry this label, for what belongs to an entity whichever way it is reached. Record
     * them in the scopes whose value for that label is empty; others have no series in them.
     */
    public Instruments without(String label) {
        int index = schema.indexOf(label);
        if (schema.labelNames.size() == 1) {
            throw new IllegalArgumentException("for families without '" + label + "', use a kind that has no labels");
        }
        return new Instruments(index) {
            @Override
            EntityKind kind() {
                return EntityKind.this;
            }
        };
    }

    /**
     * The scope of the entity with these label values, opened if it is not open. An empty value leaves its label out.
     * This does not wait for a snapshot that is being taken; the next snapshot has the entity and all of its counts.
     *
     * @throws IllegalArgumentException for the wrong number of values, or one that is {@code __other__}, longer than
     *     1,024 characters or not well-formed Unicode
     */
    public Scope open(String... labelValues) {
        return open(Exposure.usual(), labelValues);
    }

    /** As {@link #open(String...)}. To change the exposure of a scope that is open, close it first. */
    public Scope open(Exposure exposure, String... labelValues) {
        String[] values = labelValues.clone();
        String problem = Names.problemWith(schema.labelNames, values);
        if (problem != null) {
            throw new IllegalArgumentException(problem);
        }
        return openChecked(exposure, values);
    }

    /**
     * For a value that comes with each event: as {@link #open(String...)}, but what that refuses gets the scope of
     * {@code __other__}. Finding an open scope takes no lock and allocates nothing.
     */
    public Scope lookUp(String labelValue) {
        Scope scope = labelValue == null ? null : scopes.get(labelValue);
        return scope == null || !scope.open ? openLeniently(new String[] {labelValue}) : scope;
    }

    /** As {@link #lookUp(String)}, for a kind with several labels. */
    public Scope lookUp(String... labelValues) {
        if (labelValues == null) {
            return remainder();
        }
        return labelValues.length == 1 ? lookUp(labelValues[0]) : lookUp(new LabelValues(labelValues));
    }

    /** The scope for events that belong to no entity. It shows in totals alone, and closing it does nothing. */
    public Scope unattributed() {
        return ledger().unattributed;
    }

    @Override
    EntityKind kind() {
        return this;
    }

    Scope lookUp(LabelValues probe) {
        Scope scope = scopes.get(probe);
        return scope == null || !scope.open ? openLeniently(probe.values.clone()) : scope;
    }

    Scope remainder() {
        return ledger().remainder;
    }

    /** The registry's budget; null unless this kind competes for it. */
    @Nullable
    Budget budget() {
        return reserved ? null : registry.budget;
    }

    Column declare(Supplier<Export> declaration) {
        return ledgerLock.call(() -> {
            synchronized (lock) {
                Export export = declaration.get();
                registry.names.claim(export.name(), export.column().type);
                schema.add(export);
                registry.require(this, needs());
                return export.column();
            }
        });
    }

    void reserve(Schema.Reserve room) {
        configure("reserve", () -> {
            schema.reserves.add(room);
            registry.require(this, needs());
        });
    }

    void exportTotal(String name, String help, Column column) {
        declare(() -> new Export(name, help, column, column.allVariants(), Rows.TOTAL, Export.ALL_LABELS));
    }

    void rankBy(Signal signal) {
        configure("a ranking", () -> schema.signals.add(signal));
    }

    EntityKind addThreshold(Consumer<Thresholds> addition) {
        return configure("nameFirst", () -> addition.accept(schema.thresholds));
    }

    void checkNotFixed(String what) {
        if (ledger != null) {
            throw new IllegalStateException(what + " comes too late: its kind has opened a scope");
        }
    }

    void putExemplar(Scope scope, int cell, Exemplar exemplar) {
        ledger().totalExemplars.putExemplar(cell, exemplar, schema.layout.width());
        exemplarsOf(scope).putExemplar(cell, exemplar, schema.layout.width());
    }

    /** The exemplars of the series in which the scope counts; the total's until it has joined the ledger. */
    Exemplars exemplarsOf(Scope scope) {
        Ledger accounts = ledger();
        LabelSet set = scope.labelSet;
        if (scope == accounts.unattributed || (set == null && scope.open)) {
            return accounts.totalExemplars;
        }
        return set != null && set.state == LabelSet.State.COUNTING ? set : accounts.remainderExemplars;
    }

    Watch pin(Scope scope) {
        // The scope may have left its label set by the time that the pin ends. Only the ledger lock's holder uses this.
        Deque<LabelSet> pinned = new ArrayDeque<>(1);
        ledgerLock.submit(() -> Optional.ofNullable(scope.labelSet).ifPresent(set -> {
            pinned.add(set);
            Objects.requireNonNull(ledger).pin(set, clock.nanoTime());
        }));
        return () -> ledgerLock.submit(() -> Optional.ofNullable(pinned.poll())
                .ifPresent(set -> Objects.requireNonNull(ledger).unpin(set)));
    }

    void close(Scope scope) {
        synchronized (lock) {
            if (scope.open) {
                scope.open = false;
                openScopes.decrementAndGet();
                ledgerLock.submit(() -> leave(scope));
            }
        }
    }

    /**
     * Expires idle scopes. In a kind that competes it reads the levels for the {@link NamingRound}, which does the rest;
     * in any other it ends lingering.
     */
    void maintain(long now) {
        IdleExpiry idle = expiry;
        if (idle != null) {
            ledgerLock.run(() -> idle.idleAmong(scopes.values(), now).forEach(this::close));
        }
        Ledger accounts = ledger;
        if (accounts != null && budget() == null) {
            ledgerLock.run(() -> accounts.forEach(set -> accounts.endLingeringIfDue(set, now)));
        } else if (accounts != null && !schema.thresholds.levels.isEmpty()) {
            List<Scope> past = scopes.values().stream()
                    .filter(schema.thresholds::isPastALevel)
                    .toList();
            ledgerLock.run(() -> past.stream()
                    .map(scope -> scope.labelSet)
                    .filter(Objects::nonNull)
                    .forEach(Thresholds::notePastALevel));
        }
    }

    KindSnapshot collect() {
        // A snapshot must not fix the kind, so one without a scope is read through a throwaway ledger.
        return ledgerLock.call(() -> new KindSnapshot(
                Objects.requireNonNullElseGet(ledger, this::newLedger),
                budget() != null || (!reserved && limit != UNLIMITED)));
    }

    /** Empty while nothing can have been recorded. */
    Optional<ProcessReport.Kind> report() {
        Ledger accounts = ledger;
        if (accounts == null || schema.exports.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(
                ledgerLock.call(() -> outbox.read(accounts, scopes.values())).get());
    }

    Optional<Column> column(String name) {
        synchronized (lock) {
            return schema.columns().filter(column -> column.name.equals(name)).findFirst();
        }
    }

    /** Call this only once the schema is fixed, since it takes no lock. */
    boolean isTimestamp(Column column) {
        for (Export export : schema.exports) {
            if (export.column() == column) {
                return export.rows() == Rows.MOST_RECENT;
            }
        }
        return false;
    }

    /** Call this under the ledger lock. */
    int entities(boolean named) {
        Ledger accounts = ledger;
        return accounts == null ? 0 : named ? accounts.namedEntities : accounts.entities - accounts.namedEntities;
    }

    private Scope openLeniently(String[] values) {
        String problem = Names.problemWith(schema.labelNames, values);
        if (problem != null && !warnedOfValues) {
            warnedOfValues = true;
            LOG.log(System.Logger.Level.WARNING, problem + "; such events count under " + Names.OTHER);
        }
        return problem != null || (openScopes.get() >= limit && joining.isEmpty())
                ? remainder()
                : openChecked(Exposure.usual(), values);
    }

    private Scope openChecked(Exposure exposure, String[] values) {
        Object key = LabelValues.keyOf(values);
        synchronized (lock) {
            // A scope enters scopes before it leaves joining, so this order cannot miss it.
            Scope known = joining.get(key);
            known = known == null ? scopes.get(key) : known;
            if (known != null && known.open) {
                return known;
            }
            if (openScopes.get() >= limit) {
                return remainder();
            }
            Object shownAs = schema.project(key, exposure);
            Ledger accounts = ledger();
            Scope scope = new Scope(this, key, exposure.alwaysNamed);
            scope.open = true;
            joining.put(key, scope);
            openScopes.incrementAndGet();
            ledgerLock.submit(() -> {
                accounts.join(scope, shownAs, clock.nanoTime());
                scopes.put(key, scope);
                joining.remove(key, scope);
            });
            return scope;
        }
    }

    private void leave(Scope scope) {
        scopes.remove(scope.key);
        double[] last = ledger().leave(scope, requireNonNull(scope.labelSet), clock.nanoTime());
        if (registry.isReporting()) {
            outbox.closed(scope, last);
        }
    }

    private Ledger ledger() {
        Ledger known = ledger;
        if (known != null) {
            return known;
        }
        synchronized (lock) {
            if (ledger == null) {
                Ledger first = newLedger();
                Budget budget = first.budget;
                if (budget != null) {
                    ledgerLock.submit(() -> budget.ledgers.add(first));
                }
                ledger = first;
            }
            return requireNonNull(ledger);
        }
    }

    private Ledger newLedger() {
        // A kind with reserved room does not linger, since lingering series would exceed that room.
        return new Ledger(this, scopes, budget(), reserved ? 0 : registry.lingerNanos);
    }

    private Budget.Needs needs() {
        int labelSet = schema.samples(Rows.EACH_LABEL_SET);
        int timestamps = schema.samples(Rows.MOST_RECENT);
        // The remainder takes one more row.
        long rows = 1L + (reserved ? limit : 0);
        long fixed = schema.samples(Rows.TOTAL) + rows * (labelSet + timestamps);
        return reserved
                ? new Budget.Needs(fixed, 0, 0)
                : new Budget.Needs(fixed + OwnMetrics.SAMPLES_PER_KIND, timestamps, labelSet);
    }

    private EntityKind configure(String what, Runnable change) {
        return ledgerLock.call(() -> {
            synchronized (lock) {
                checkNotFixed(what);
                change.run();
                return this;
            }
        });
    }
}
