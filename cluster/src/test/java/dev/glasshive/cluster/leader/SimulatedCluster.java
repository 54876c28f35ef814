package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.cluster.wire.ReplicaCommand;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.cluster.wire.ReplicaUsage;
import dev.glasshive.cluster.wire.VersionFacts;
import dev.glasshive.metrics.Registry;
import dev.glasshive.scheduler.Profile;
import dev.glasshive.scheduler.Scheduler;
import dev.glasshive.time.Timers;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** The real leader and scheduler. The nodes and etcd are maps, and the caller runs the tasks and advances the clock. */
public final class SimulatedCluster implements Timers, LeaderEffects {
    public final Map<String, Node> nodes = new TreeMap<>();
    /** The replicas' records, by node. */
    public final Map<String, Map<Key, ReplicaRecord>> etcd = new HashMap<>();

    public final Map<Key, Node> lastLoadedOn = new HashMap<>();

    public long records;

    /** The real time that the leader's thread has been busy. */
    public long leaderNanos;
    /** Whether the next write or command fails, though it takes effect or not at random. */
    BooleanSupplier faults = () -> false;

    private final Queue<Runnable> leadersTasks = new ArrayDeque<>();
    private final Queue<Runnable> network = new ArrayDeque<>();
    private final Map<Runnable, Long> alarms = new LinkedHashMap<>();
    private final Map<Key, VersionFacts> asked = new HashMap<>();
    private final Scheduler scheduler;
    private final Random random = new Random(1);
    private LeaderController controller;
    private long now = Long.MAX_VALUE - 5;

    /** A node whose loads take no time. */
    public final class Node {
        public final String id;
        public final Map<Key, VersionFacts> held = new HashMap<>();
        final long capacity;
        boolean leaving;
        boolean frozen;
        int handingOver;

        private final Map<Key, ReplicaUsage> uses = new HashMap<>();
        private final Set<Key> dirty = new HashSet<>();
        private boolean full = true;
        private boolean reporting;

        Node(String id, long capacity) {
            this.id = id;
            this.capacity = capacity;
        }

        /** Loads a model without a command, as a node does while there is no leader. */
        public void load(VersionFacts model) {
            held.put(model.getKey(), model);
            lastLoadedOn.put(model.getKey(), this);
            dirty.add(model.getKey());
        }

        public void use(Key key, float pressure) {
            uses.put(
                    key,
                    ReplicaUsage.newBuilder().setKey(key).setPressure(pressure).build());
        }

        Member member() {
            return new Member(id, "localhost", 1, false, capacity, 4, "", true);
        }

        void drop(Key key) {
            held.remove(key);
            dirty.add(key);
        }

        long bytes() {
            return held.values().stream().mapToLong(VersionFacts::getBytes).sum();
        }

        private void report(boolean periodic) {
            if (frozen || reporting || !equals(nodes.get(id))) {
                return;
            }
            NodeReport.Builder report =
                    NodeReport.newBuilder().setNode(id).setFull(full).setLeaving(leaving);
            for (Key key : full ? held.keySet() : dirty) {
                if (held.containsKey(key)) {
                    report.addHeldBuilder()
                            .setFacts(held.get(key))
                            .getRecordBuilder()
                            .setState(ReplicaRecord.State.LOADED);
                } else {
                    report.addGone(key);
                }
            }
            dirty.clear();
            if (periodic) {
                report.addAllUsage(uses.values());
                uses.clear();
            }
            reporting = true;
            controller
                    .report(report.build())
                    .thenAccept(receipt -> network.add(() -> {
                        reporting = false;
                        full = receipt.getWantsFull();
                        handingOver = receipt.getHandingOver();
                        if (full ? !report.getFull() : !dirty.isEmpty()) {
                            report(false);
                        }
                    }));
        }
    }

    public SimulatedCluster(Registry registry) {
        scheduler = new Scheduler(new Profile(List.of(), Map.of()), registry, leadersTasks::add, this);
        elect();
    }

    public static VersionFacts model(String name, long bytes) {
        return VersionFacts.newBuilder()
                .setKey(Key.newBuilder().setName(name).setVersion("1"))
                .setNumber(1)
                .setType("onnx")
                .setReplicas(1)
                .setBytes(bytes)
                .build();
    }

    public Node add(String id, long capacity) {
        Node node = new Node(id, capacity);
        nodes.put(id, node);
        controller.joined(node.member());
        return node;
    }

    public void remove(String id) {
        nodes.remove(id);
        controller.left(id);
    }

    /** Begins a new term. */
    public void elect() {
        if (controller != null) {
            controller.close();
            settle();
        }
        Map<String, Map<Key, ReplicaRecord>> recorded = new HashMap<>();
        etcd.forEach((node, replicas) -> recorded.put(node, new HashMap<>(replicas)));
        controller = new LeaderController(
                scheduler,
                leadersTasks::add,
                this,
                this,
                nodes.values().stream().map(Node::member).toList(),
                recorded);
    }

    public CompletableFuture<PlaceReply> ask(VersionFacts model, String... unreachable) {
        asked.put(model.getKey(), model);
        return controller.place(PlaceRequest.newBuilder()
                .setFacts(model)
                .addAllUnreachable(List.of(unreachable))
                .build());
    }

    public ClusterTotals totals() {
        return controller.totals();
    }

    /** Advances the clock. Each node reports once in each second. */
    public void pass(int seconds) {
        for (int i = 0; i < seconds; i++) {
            nodes.values().forEach(node -> node.report(true));
            settle();
            now += TimeUnit.SECONDS.toNanos(1);
            new LinkedHashMap<>(alarms).forEach((task, due) -> {
                if (due - now <= 0 && alarms.remove(task) != null) {
                    task.run();
                }
            });
            settle();
        }
    }

    public void settle() {
        while (!leadersTasks.isEmpty() || !network.isEmpty()) {
            step();
        }
    }

    /** The leader does all that it can, and then what is on the network arrives. */
    void step() {
        long start = System.nanoTime();
        while (!leadersTasks.isEmpty()) {
            leadersTasks.remove().run();
        }
        leaderNanos += System.nanoTime() - start;
        for (int left = network.size(); left > 0; left--) {
            network.remove().run();
        }
    }

    @Override
    public CompletableFuture<?> record(String node, Key key, Optional<ReplicaRecord> record) {
        CompletableFuture<Boolean> stored = new CompletableFuture<>();
        network.add(() -> {
            records++;
            etcd.computeIfAbsent(node, unused -> new HashMap<>()).compute(key, (same, old) -> record.orElse(null));
            end(stored, faults.getAsBoolean());
        });
        return stored;
    }

    @Override
    public CompletableFuture<?> command(String id, ReplicaCommand command) {
        CompletableFuture<Boolean> taken = new CompletableFuture<>();
        network.add(() -> {
            Node node = nodes.get(id);
            boolean fails = node == null || node.frozen || faults.getAsBoolean();
            if (node != null && !node.frozen && (!fails || random.nextBoolean())) {
                execute(node, command);
            }
            end(taken, fails);
        });
        return taken;
    }

    @Override
    public long nanoTime() {
        return now;
    }

    @Override
    public long epochMillis() {
        return 0;
    }

    @Override
    public Alarm after(long nanos, Runnable task) {
        Runnable distinct = task::run;
        alarms.put(distinct, now + nanos);
        return () -> alarms.remove(distinct);
    }

    private void execute(Node node, ReplicaCommand command) {
        if (command.getAction() == ReplicaCommand.Action.LOAD) {
            Key key = command.getKey();
            node.load(
                    asked.containsKey(key)
                            ? asked.get(key)
                            : nodes.values().stream()
                                    .map(other -> other.held.get(key))
                                    .filter(Objects::nonNull)
                                    .findAny()
                                    .orElse(model(key.getName(), 1)));
        } else {

            node.drop(command.getKey());
        }
        network.add(() -> node.report(false));
    }

    private static void end(CompletableFuture<Boolean> result, boolean fails) {
        if (fails) {
            result.completeExceptionally(new IOException("lost"));
        } else {
            result.complete(true);
        }
    }
}
