package dev.glasshive.benchmarks;

import dev.glasshive.common.SystemTimers;
import dev.glasshive.metrics.Registry;
import dev.glasshive.scheduler.MemoryPool;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.Profile;
import dev.glasshive.scheduler.Reservation;
import dev.glasshive.scheduler.Scheduler;
import dev.glasshive.scheduler.Workload;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/** How fast the scheduler places copies on workers that load at once, with every plugin call measured and a full budget. */
public final class Placements {
    private static final int WORKERS = 100;
    private static final int COPIES_EACH = 100;
    private static final int DEMANDS_AT_ONCE = 1000;
    private static final int PLACEMENTS = 100_000;
    private static final int WARM_UP_ROUNDS = 2;
    private static final int ROUNDS = 5;

    private final Semaphore open = new Semaphore(DEMANDS_AT_ONCE);
    private final AtomicLong models = new AtomicLong();
    private final AtomicLong evictions = new AtomicLong();
    private final AtomicLong refusals = new AtomicLong();

    private Placements() {}

    public static void main(String[] arguments) throws InterruptedException {
        new Placements().measure("one budget for all", true);
        new Placements().measure("a budget each", false);
    }

    private void measure(String title, boolean shared) throws InterruptedException {

        ExecutorService steps = Executors.newSingleThreadExecutor();

        try (Registry registry = Registry.builder().build();
                SystemTimers timers = new SystemTimers()) {
            Scheduler scheduler = new Scheduler(new Profile(List.of(), Map.of()), registry, steps, timers);
            MemoryPool all = new MemoryPool(WORKERS * COPIES_EACH);
            for (int id = 0; id < WORKERS; id++) {
                double load = id % 10 / 10.0;
                scheduler
                        .addHost("worker-" + id, "", shared ? all : new MemoryPool(COPIES_EACH), 4, () -> load)
                        .setDraining(false);
            }
            List<Long> rates = new ArrayList<>();
            for (int round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
                rates.add(rate(scheduler));
            }
            List<Long> measured = rates.stream().skip(WARM_UP_ROUNDS).sorted().toList();
            System.out.printf(
                    Locale.ROOT,
                    "%d workers, %s: %,d placements a second (%,d to %,d); %,d of %,d evicted a copy, %d were refused%n",
                    WORKERS,
                    title,
                    measured.get(ROUNDS / 2),
                    measured.get(0),
                    measured.get(ROUNDS - 1),
                    evictions.get(),
                    rates.size() * PLACEMENTS,
                    refusals.get());
        } finally {
            steps.shutdownNow();
        }
    }

    private long rate(Scheduler scheduler) throws InterruptedException {
        long start = System.nanoTime();
        for (int i = 0; i < PLACEMENTS; i++) {
            open.acquire();
            scheduler.ticket(new Simulated()).submit();
        }
        open.acquire(DEMANDS_AT_ONCE);
        open.release(DEMANDS_AT_ONCE);
        return Math.round(PLACEMENTS * 1e9 / (System.nanoTime() - start));
    }

    /** A model of one byte that is used once. */
    private final class Simulated implements Model, Workload, Occupant {
        // Models of one name would be each other's predecessors, which are evicted last.
        private final String name = "m" + models.getAndIncrement();
        private final long made = System.nanoTime();
        private Reservation copy;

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
            return "";
        }

        @Override
        public String type() {
            return "onnx";
        }

        @Override
        public boolean isPinned() {
            return false;
        }

        @Override
        public Optional<String> quarantine() {
            return Optional.empty();
        }

        @Override
        public Model model() {
            return this;
        }

        @Override
        public Demand.Need need() {
            return Demand.Need.FIRST;
        }

        @Override
        public long bytes() {
            return 1;
        }

        @Override
        public int waitingRequests() {
            return 1;
        }

        @Override
        public long lastUsedNanos() {
            return made;
        }

        @Override
        public boolean isInUse() {
            return false;
        }

        @Override
        public CompletionStage<Status> load(Reservation room) {
            copy = room;
            room.settle(1, this);
            open.release();
            return CompletableFuture.completedFuture(Status.success());
        }

        @Override
        public void refused(String reason) {
            refusals.incrementAndGet();
            open.release();
        }

        @Override
        public void evict(Optional<Model> forWhom, String plugin) {
            evictions.incrementAndGet();
            copy.freed();
        }
    }
}
