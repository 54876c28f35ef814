package dev.glasshive.cluster;

import static java.util.Objects.requireNonNull;

import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Facts;
import dev.glasshive.cluster.wire.Holding;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Presence;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Contract;
import dev.glasshive.scheduler.plugin.Model;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The versions that this node holds, and what the leader has yet to hear of them. Thread-safe. */
final class LocalReplicas {
    /** A copy is under pressure 1 at this share of its node's compute slots, or at this many requests a second. */
    private static final double HOT_SHARE = 0.5;

    private static final double HOT_RATE = 2000;
    /** Or if its requests keep waiting this long. */
    private static final long HOT_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Catalog catalog;
    private final int slots;
    private final Map<Key, Held> held = new ConcurrentHashMap<>();
    private final Set<Key> dirty = ConcurrentHashMap.newKeySet();

    /** The plain fields belong to the thread that reports. */
    private static final class Held {
        /** It need not be in the catalog yet. */
        final ModelVersion version;

        volatile @Nullable ContractDescriptor terms;

        @Nullable
        Holding reported;

        Presence.@Nullable Activity activity;
        boolean wasActive;

        Held(ModelVersion version) {
            this.version = version;
        }
    }

    LocalReplicas(Catalog catalog, int slots) {
        this.catalog = catalog;
        this.slots = slots;
    }

    static Facts factsOf(ModelVersion version, ModelSource source, long bytes) {
        Model model = new Presence(version).model();
        return Facts.newBuilder()
                .setKey(Keys.of(source.name(), source.versionName()))
                .setNumber(source.version())
                .setType(source.settings().type())
                .setFramework(model.framework())
                .setPinned(model.isPinned())
                .setReplicas(source.settings().replicas())
                .setBytes(bytes)
                .build();
    }

    /** False if it is of no concern to the leader. */
    boolean changed(ModelVersion version) {
        Key key = Keys.of(version.key());
        boolean holds = new Presence(version).held().isPresent();
        Held now = held.compute(
                key, (same, known) -> holds && (known == null || known.version != version) ? new Held(version) : known);
        return now != null && dirty.add(key);
    }

    /** The next report says how it stands, whether or not that has changed. */
    void mention(Key key) {
        dirty.add(key);
    }

    /** Null if this node does not hold it or, if a cold one will do, does not have it at all. */
    @Nullable
    ModelVersion find(Key key, boolean mayBeCold) {
        Held known = held.get(key);
        if (known != null && new Presence(known.version).held().isPresent()) {
            return known.version;
        }
        return mayBeCold ? catalog.lookUp(Keys.read(key)).orElse(null) : null;
    }

    /** Null unless it is in memory here. */
    @SuppressWarnings("ReferenceEquality") // a contract lasts as long as its copy, and comparing labels is slow
    @Nullable
    ContractDescriptor termsOf(ModelVersion version) {
        Contract contract = new Presence(version).contract();
        Held known = contract == null ? null : held.get(Keys.of(version.key()));
        if (known == null) {
            return contract == null ? null : ContractDescriptor.of(contract);
        }
        ContractDescriptor terms = known.terms;
        if (terms == null || terms.contract() != contract) {
            terms = ContractDescriptor.of(requireNonNull(contract));
            known.terms = terms;
        }
        return terms;
    }

    int loadedCount() {
        return (int) held.values().stream()
                .filter(each -> new Presence(each.version).contract() != null)
                .count();
    }

    /** Adds what has changed since the last report or, to a whole one, everything. */
    void addChanges(NodeReport.Builder report) {
        if (report.getWhole()) {
            dirty.addAll(held.keySet());
        }
        for (Key key : List.copyOf(dirty)) {
            dirty.remove(key);
            Held known = held.computeIfPresent(
                    key,
                    (same, each) -> new Presence(each.version).held().isPresent()
                                    && Keys.of(each.version.key()).equals(key)
                            ? each
                            : null);
            Optional<Holding> holding = Optional.ofNullable(known).flatMap(this::describe);
            if (holding.isEmpty()) {
                report.addGone(key);
            } else {
                requireNonNull(known).reported = holding.get();
                known.wasActive |= report.getWhole();
                report.addHeld(holding.get());
            }
        }
    }

    /** Adds the use of each copy in the last period, and notes the changes that come unannounced. Gives the busy share of the slots. */
    double addUses(NodeReport.Builder report, long now, long periodNanos) {
        double busy = 0;
        for (Map.Entry<Key, Held> entry : held.entrySet()) {
            Held each = entry.getValue();
            if (isOutdated(each)) {
                dirty.add(entry.getKey());
            }
            Presence.Activity before = each.activity;
            Presence.Activity activity = new Presence(each.version).activity().orElse(null);
            each.activity = activity;
            boolean active = activity != null && (activity.busy() || !activity.equals(before));
            if (activity != null && (active || each.wasActive || report.getWhole())) {
                double share = before == null
                        ? 0
                        : Math.max(0, activity.computedNanos() - before.computedNanos())
                                / ((double) slots * (double) periodNanos);
                double rate = before == null
                        ? 0
                        : Math.max(0, activity.requests() - before.requests()) * 1e9 / (double) periodNanos;
                boolean waits = before != null
                        && activity.busy()
                        && Math.min(before.waitNanos(), activity.waitNanos()) > HOT_WAIT_NANOS;
                busy += share;
                report.addUsesBuilder()
                        .setKey(entry.getKey())
                        .setIdleNanos(Math.max(0, now - activity.lastUsedNanos()))
                        .setBusy(activity.busy())
                        .setPressure((float) Math.max(waits ? 1 : 0, Math.max(share / HOT_SHARE, rate / HOT_RATE)));
            }
            each.wasActive = active;
        }
        return Math.min(1, busy);
    }

    /** Its memory follows its workers, and its pin and its owner can change while it is loaded. */
    private static boolean isOutdated(Held each) {
        if (each.reported == null) {
            return false;
        }
        Facts told = each.reported.getFacts();
        Model model = new Presence(each.version).model();
        return told.getBytes() != each.version.meters().memoryBytes()
                || told.getPinned() != model.isPinned()
                || !told.getFramework().equals(model.framework());
    }

    private Optional<Holding> describe(Held each) {
        ModelVersion version = each.version;
        ContractDescriptor terms = termsOf(version);
        return new Presence(version)
                .held()
                .map(status -> Holding.newBuilder()
                        .setFacts(factsOf(
                                version, version.source(), version.meters().memoryBytes()))
                        .setRecord(CopyRecord.newBuilder()
                                .setState(
                                        CopyRecord.State.valueOf(status.state().name()))
                                .setContract(terms == null ? 0 : terms.digest())
                                .setReason(Text.shorten(status.reason(), Keys.LONGEST_REASON)))
                        .build());
    }
}
