package dev.glasshive.cluster.reporting;

import static java.util.Objects.requireNonNull;

import dev.glasshive.cluster.protocol.ClusterKeys;
import dev.glasshive.cluster.protocol.ContractDescriptor;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.wire.HeldReplica;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.cluster.wire.VersionFacts;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import dev.glasshive.core.model.catalog.ModelVersion;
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

/** The versions that this node holds, and which of them have changed since the last report. Thread-safe. */
public final class LocalReplicas {
    /** A replica has pressure 1 at this share of its node's compute slots, or at the request rate below. */
    private static final double HOT_SLOT_SHARE = 0.5;

    private static final double HOT_REQUESTS_PER_SECOND = 2000;
    /** A replica also has pressure 1 if its requests wait this long in two reports in a row. */
    private static final long HOT_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Catalog catalog;
    private final int slots;
    private final Map<VersionKey, LocalReplica> held = new ConcurrentHashMap<>();
    private final Set<VersionKey> dirty = ConcurrentHashMap.newKeySet();

    /** Only the reporting thread touches the mutable fields that are not volatile. */
    private static final class LocalReplica {
        /** This version may not be in the catalog yet. */
        final ModelVersion version;

        final ClusterVersionView view;
        volatile @Nullable ContractDescriptor descriptor;

        @Nullable
        HeldReplica reported;

        ClusterVersionView.@Nullable Activity activity;
        boolean wasActive;

        LocalReplica(ModelVersion version) {
            this.version = version;
            this.view = new ClusterVersionView(version);
        }

        boolean isHeldAs(VersionKey key) {
            return view.held().isPresent() && version.key().equals(key);
        }
    }

    public LocalReplicas(Catalog catalog, int slots) {
        this.catalog = catalog;
        this.slots = slots;
    }

    public static VersionFacts factsOf(ModelVersion version, ModelSource source, long bytes) {
        Model model = new ClusterVersionView(version).model();
        return VersionFacts.newBuilder()
                .setKey(Envelope.write(new VersionKey(source.name(), source.versionName())))
                .setNumber(source.version())
                .setType(source.settings().type())
                .setFramework(model.framework())
                .setPinned(model.isPinned())
                .setReplicas(source.settings().replicas())
                .setBytes(bytes)
                .setNeedsPython(source.isPython())
                .build();
    }

    /** Returns whether the leader needs a new report because of the change. */
    boolean onChange(ModelVersion version) {
        VersionKey key = version.key();
        boolean holds = new ClusterVersionView(version).held().isPresent();
        LocalReplica replica = held.compute(
                key,
                (same, known) ->
                        holds && (known == null || known.version != version) ? new LocalReplica(version) : known);
        return replica != null && dirty.add(key);
    }

    /** Puts the version's state into the next report, whether or not it has changed. */
    public void markDirty(VersionKey key) {
        dirty.add(key);
    }

    /** Returns the version if this node holds it or, with {@code mayBeCold}, has it in its catalog; otherwise null. */
    public @Nullable ModelVersion find(VersionKey key, boolean mayBeCold) {
        LocalReplica known = held.get(key);
        if (known != null && known.view.held().isPresent()) {
            return known.version;
        }
        return mayBeCold ? catalog.lookUp(key).orElse(null) : null;
    }

    /** Returns null unless the version is in memory on this node. */
    @SuppressWarnings("ReferenceEquality") // a contract lasts as long as its replica, and comparing labels is slow
    public @Nullable ContractDescriptor descriptorOf(ModelVersion version) {
        Contract contract = new ClusterVersionView(version).contract();
        if (contract == null) {
            return null;
        }
        LocalReplica known = held.get(version.key());
        if (known == null) {
            return ContractDescriptor.of(contract);
        }
        ContractDescriptor descriptor = known.descriptor;
        if (descriptor == null || descriptor.contract() != contract) {
            descriptor = ContractDescriptor.of(contract);
            known.descriptor = descriptor;
        }
        return descriptor;
    }

    public int loadedCount() {
        return (int) held.values().stream()
                .filter(replica -> replica.view.contract() != null)
                .count();
    }

    /** Adds the changes since the last report, or all replicas if the report is a full one. */
    void addChanges(NodeReport.Builder report) {
        if (report.getFull()) {
            dirty.addAll(held.keySet());
        }
        for (VersionKey key : List.copyOf(dirty)) {
            dirty.remove(key);
            LocalReplica known = held.computeIfPresent(key, (same, replica) -> replica.isHeldAs(key) ? replica : null);
            Optional<HeldReplica> holding = Optional.ofNullable(known).flatMap(this::describe);
            if (holding.isEmpty()) {
                report.addGone(Envelope.write(key));
            } else {
                requireNonNull(known).reported = holding.get();
                known.wasActive |= report.getFull();
                report.addHeld(holding.get());
            }
        }
    }

    /** Adds each replica's usage in the last period, and marks the outdated ones. Returns the busy share of the slots. */
    double addUsage(NodeReport.Builder report, long now, long periodNanos) {
        double busy = 0;
        for (Map.Entry<VersionKey, LocalReplica> entry : held.entrySet()) {
            LocalReplica replica = entry.getValue();
            if (isOutdated(replica)) {
                dirty.add(entry.getKey());
            }
            ClusterVersionView.Activity before = replica.activity;
            ClusterVersionView.Activity activity = replica.view.activity().orElse(null);
            replica.activity = activity;
            boolean active = activity != null && (activity.busy() || !activity.equals(before));
            if (activity != null && (active || replica.wasActive || report.getFull())) {
                ClusterVersionView.Activity start = before == null ? activity : before;
                double share = Math.max(0, activity.computedNanos() - start.computedNanos())
                        / ((double) slots * (double) periodNanos);
                double rate = Math.max(0, activity.requests() - start.requests()) * 1e9 / (double) periodNanos;
                boolean waits = before != null
                        && activity.busy()
                        && Math.min(before.waitNanos(), activity.waitNanos()) > HOT_WAIT_NANOS;
                busy += share;
                report.addUsageBuilder()
                        .setKey(Envelope.write(entry.getKey()))
                        .setIdleNanos(Math.max(0, now - activity.lastUsedNanos()))
                        .setBusy(activity.busy())
                        .setPressure((float) Math.max(
                                waits ? 1 : 0, Math.max(share / HOT_SLOT_SHARE, rate / HOT_REQUESTS_PER_SECOND)));
            }
            replica.wasActive = active;
        }
        return Math.min(1, busy);
    }

    /** A loaded replica's memory, pin and owner can change without a call of {@link #onChange}. */
    private static boolean isOutdated(LocalReplica replica) {
        if (replica.reported == null) {
            return false;
        }
        VersionFacts reported = replica.reported.getFacts();
        Model model = replica.view.model();
        return reported.getBytes() != replica.version.meters().memoryBytes()
                || reported.getPinned() != model.isPinned()
                || !reported.getFramework().equals(model.framework());
    }

    private Optional<HeldReplica> describe(LocalReplica replica) {
        ModelVersion version = replica.version;
        ContractDescriptor descriptor = descriptorOf(version);
        return replica.view
                .held()
                .map(status -> HeldReplica.newBuilder()
                        .setFacts(factsOf(
                                version, version.source(), version.meters().memoryBytes()))
                        .setRecord(ReplicaRecord.newBuilder()
                                .setState(ReplicaRecord.State.valueOf(
                                        status.state().name()))
                                .setContract(descriptor == null ? 0 : descriptor.digest())
                                .setReason(Text.shorten(status.reason(), ClusterKeys.MAX_REASON_CHARS)))
                        .build());
    }
}
