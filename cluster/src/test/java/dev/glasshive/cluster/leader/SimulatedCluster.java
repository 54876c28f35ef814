package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.CopyCommand;
import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Facts;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.cluster.wire.Use;
import dev.glasshive.common.Timers;
import dev.glasshive.metrics.Registry;
import dev.glasshive.scheduler.Alarms;
import dev.glasshive.scheduler.Profile;
import dev.glasshive.scheduler.Scheduler;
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

/** The real director and scheduler, with nodes and an etcd that are only maps, and a thread and a clock that are turned by hand. */
public final class SimulatedCluster implements Timers, LeaderEffects {
    public final Map<String, Node> nodes = new TreeMap<>();
    /** By node. */
    public final Map<String, Map<Key, CopyRecord>> etcd = new HashMap<>();

    public final Map<Key, Node> lastLoadedOn = new HashMap<>();

    public long records;

    /** The real time that the leader's thread has been busy. */
    public long leaderNanos;
    /** Whether the next write or command fails, though it takes effect or not at random. */
    BooleanSupplier faults = () -> false;

    private final Queue<Runnable> leadersTasks = new ArrayDeque<>();
    private final Queue<Runnable> network = new ArrayDeque<>();
    private final Map<Runnable, Long> alarms = new LinkedHashMap<>();
    private final Map<Key, Facts> asked = new HashMap<>();
    private final Scheduler scheduler;
    private final Random random = new Random(1);
    private LeaderController director;
    private long now = Long.MAX_VALUE - 5;

    /** A node whose loads take no time. */
    public final class Node {
        public final String id;
        public final Map<Key, Facts> held = new HashMap<>();
        final long capacity;
        boolean leaving;
        boolean frozen;
        int handingOver;

        private final Map<Key, Use> uses = new HashMap<>();
        private final Set<Key> dirty = new HashSet<>();
        private boolean whole = true;
        private boolean reporting;

        Node(String id, long capacity) {
            this.id = id;
            this.capacity = capacity;
        }

        /** As when it is asked for while there is no leader. */
        public void load(Facts model) {
            held.put(model.getKey(), model);
            lastLoadedOn.put(model.getKey(), this);
            dirty.add(model.getKey());
        }

        public void use(Key key, float pressure) {
            uses.put(key, Use.newBuilder().setKey(key).setPressure(pressure).build());
        }

        void drop(Key key) {
            held.remove(key);
            dirty.add(key);
        }

        long bytes() {
            return held.values().stream().mapToLong(Facts::getBytes).sum();
        }

        private void report(boolean periodic) {
            if (frozen || reporting || !equals(nodes.get(id))) {
                return;
            }
            NodeReport.Builder report =
                    NodeReport.newBuilder().setNode(id).setWhole(whole).setLeaving(leaving);
            for (Key key : whole ? held.keySet() : dirty) {
                if (held.containsKey(key)) {
                    report.addHeldBuilder()
                            .setFacts(held.get(key))
                            .getRecordBuilder()
                            .setState(CopyRecord.State.LOADED);
                } else {
                    report.addGone(key);
                }
            }
            dirty.clear();
            if (periodic) {
                report.addAllUses(uses.values());
                uses.clear();
            }
            reporting = true;
            director.report(report.build())
                    .thenAccept(receipt -> network.add(() -> {
                        reporting = false;
                        whole = receipt.getWantsWhole();
                        handingOver = receipt.getHandingOver();
                        if (whole ? !report.getWhole() : !dirty.isEmpty()) {
                            report(false);
                        }
                    }));
        }
    }

    public SimulatedCluster(Registry registry) {
        scheduler = new Scheduler(new Profile(List.of(), Map.of()), registry, leadersTasks::add, new Alarms() {
            @Override
            public long nanoTime() {
                return now;
            }

            @Override
            public Runnable after(long nanos, Runnable task) {
                return SimulatedCluster.this.after(nanos, task)::cancel;
            }
        });
        elect();
    }

    public static Facts model(String name, long bytes) {
        return Facts.newBuilder()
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
        director.joined(new LeaderController.Node(id, capacity, 4));
        return node;
    }

    public void remove(String id) {
        nodes.remove(id);
        director.left(id);
    }

    /** Begins a new term. */
    public void elect() {
        if (director != null) {
            director.close();
            settle();
        }
        Map<String, Map<Key, CopyRecord>> recorded = new HashMap<>();
        etcd.forEach((node, copies) -> recorded.put(node, new HashMap<>(copies)));
        director = new LeaderController(
                scheduler,
                leadersTasks::add,
                this,
                this,
                nodes.values().stream()
                        .map(node -> new LeaderController.Node(node.id, node.capacity, 4))
                        .toList(),
                recorded);
    }

    public CompletableFuture<PlaceReply> ask(Facts model, String... unreachable) {
        asked.put(model.getKey(), model);
        return director.place(PlaceRequest.newBuilder()
                .setFacts(model)
                .addAllUnreachable(List.of(unreachable))
                .build());
    }

    public ClusterTotals totals() {
        return director.totals();
    }

    /** Each node reports once in each. */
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
    public CompletableFuture<?> record(String node, Key key, Optional<CopyRecord> record) {
        CompletableFuture<Boolean> stored = new CompletableFuture<>();
        network.add(() -> {
            records++;
            etcd.computeIfAbsent(node, unused -> new HashMap<>()).compute(key, (same, old) -> record.orElse(null));
            end(stored, faults.getAsBoolean());
        });
        return stored;
    }

    @Override
    public CompletableFuture<?> command(String id, CopyCommand command) {
        CompletableFuture<Boolean> taken = new CompletableFuture<>();
        network.add(() -> {
            Node node = nodes.get(id);
            boolean fails = node == null || node.frozen || faults.getAsBoolean();
            if (node != null && !node.frozen && (!fails || random.nextBoolean())) {
                obey(node, command);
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

    private void obey(Node node, CopyCommand command) {
        if (command.getAction() == CopyCommand.Action.LOAD) {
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
