package dev.glasshive.scheduler;

import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Series;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Plugin;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A scheduler whose thread and clock a test turns by hand, with models that load at once unless they are held. */
final class Rig implements Timers, AutoCloseable {
    final Registry registry = Registry.builder().withoutThread().build();
    final Scheduler scheduler;
    final MemoryPool pool;
    final List<HostState> hosts = new ArrayList<>();
    final List<String> events = new ArrayList<>();
    final double[] loads;
    final List<Thing> things = new ArrayList<>();

    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private final Map<Runnable, Long> alarms = new LinkedHashMap<>();
    private long now = Long.MAX_VALUE - 5;

    Rig(long capacity, int hostCount, Map<String, Integer> weights, Plugin... plugins) {
        scheduler = new Scheduler(new Profile(List.of(plugins), weights), registry, tasks::add, this);
        pool = new MemoryPool(capacity);
        loads = new double[hostCount];
        IntStream.range(0, hostCount)
                .forEach(id -> hosts.add(scheduler.addHost("h" + id, "", pool, 1, () -> loads[id])));
        hosts.forEach(host -> host.setDraining(false));
        settle();
    }

    /** One model, and its demands and copies. */
    final class Thing implements Model, Workload {
        final String name;
        final long bytes;
        final List<Reservation> copies = new ArrayList<>();
        Demand.Need need = Demand.Need.FIRST;
        boolean pinned;
        boolean inUse;
        /** Whether an evicted copy stays in memory until the test frees it. */
        boolean lingers;

        boolean spare;

        String quarantine;
        String framework = "";
        String group = "";
        int waiting;
        long measured;
        long lastUsed = now;
        final UseHistory uses = new UseHistory(now);
        Duration interval = UseHistory.LONGEST_INTERVAL;
        boolean slow;
        CompletableFuture<Status> loading = CompletableFuture.completedFuture(Status.success());

        Thing(String name, long bytes) {
            this.name = name;
            this.bytes = bytes;
            this.measured = bytes;
        }

        Ticket place() {
            interval = uses.sinceLastUse(now);
            Ticket ticket = scheduler.ticket(this);
            ticket.submit();
            settle();
            return ticket;
        }

        Thing use() {
            lastUsed = ++now;
            return this;
        }

        /** Makes a request, which loads the model if it has no copy. Returns whether it had one. */
        boolean call() {
            boolean hit = !copies.isEmpty();
            if (hit) {
                served();
            } else if (waiting++ == 0) {
                place();
            }
            return hit;
        }

        private void served() {
            uses.record(now);
            lastUsed = now;
        }

        @Override
        public Duration reuseInterval() {
            return interval;
        }

        @Override
        public boolean isSlow() {
            return slow;
        }

        @Override
        public String name() {
            return name;
        }

        @Override
        public long version() {
            return 1;
        }

        @Override
        public String framework() {
            return framework;
        }

        @Override
        public String type() {
            return "onnx";
        }

        @Override
        public boolean isPinned() {
            return pinned;
        }

        @Override
        public Optional<String> quarantine() {
            return Optional.ofNullable(quarantine);
        }

        @Override
        public Model model() {
            return this;
        }

        @Override
        public String hostGroup() {
            return group;
        }

        @Override
        public Demand.Need need() {
            return need;
        }

        @Override
        public long bytes() {
            return bytes;
        }

        @Override
        public int waitingRequests() {
            return waiting;
        }

        @Override
        public void refused(String reason) {
            events.add(name + " refused: " + reason);
        }

        @Override
        public CompletionStage<Status> load(Reservation copy) {
            events.add(name + " on " + copy.host().id());
            return loading.thenApply(status -> {
                if (status.isSuccess()) {
                    if (waiting > 0) {
                        waiting = 0;
                        served();
                    }
                    copies.add(copy);
                    copy.settle(measured, occupant(copy));
                }
                return status;
            });
        }

        void free(Reservation copy) {
            copies.remove(copy);
            copy.freed();
        }

        private Occupant occupant(Reservation copy) {
            return new Occupant() {
                @Override
                public long lastUsedNanos() {
                    return lastUsed;
                }

                @Override
                public long reuseNanos() {
                    return uses.intervalNanos();
                }

                @Override
                public boolean isSpare() {
                    return spare;
                }

                @Override
                public boolean isInUse() {
                    return inUse;
                }

                @Override
                public void evict(Optional<Model> forWhom, String plugin) {
                    events.add(name + " evicted for " + forWhom.map(Model::name).orElse("nobody"));
                    if (!lingers) {
                        free(copy);
                    }
                }
            };
        }
    }

    Thing thing(String name, long bytes) {
        Thing thing = new Thing(name, bytes).use();
        things.add(thing);
        return thing;
    }

    /** Returns how many tasks there were. */
    int settle() {
        int count = 0;
        for (; !tasks.isEmpty(); count++) {
            tasks.remove().run();
        }
        return count;
    }

    void advance(Duration time) {
        now += time.toNanos();
        new LinkedHashMap<>(alarms).forEach((task, due) -> {
            if (due - now <= 0 && alarms.remove(task) != null) {
                task.run();
            }
        });
    }

    List<String> takeEvents() {
        settle();
        List<String> taken = List.copyOf(events);
        events.clear();
        return taken;
    }

    /** By plugin, extension point and status. */
    Map<String, Long> calls() {
        return registry.snapshot().stream()
                .filter(family -> family.name().equals("glasshive_scheduler_plugin_execution_duration_seconds"))
                .flatMap(family -> family.series().stream())
                .filter(series -> series.count() > 0)
                .collect(Collectors.toMap(
                        series -> String.join(" ", series.entityLabels().values()), Series::count));
    }

    @Override
    public long nanoTime() {
        return now;
    }

    @Override
    public long epochMillis() {
        return nanoTime() / 1_000_000;
    }

    @Override
    public Alarm after(long nanos, Runnable task) {
        Runnable distinct = task::run;
        alarms.put(distinct, now + nanos);
        return () -> alarms.remove(distinct);
    }

    @Override
    public void close() {
        registry.close();
    }
}
