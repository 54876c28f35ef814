package dev.glasshive.scheduler;

import dev.glasshive.metrics.Registry;
import dev.glasshive.time.Timers;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.DoubleSupplier;

/** Takes demands, and places them as hosts and room allow. It does nothing until something changes. */
public final class Scheduler {
    private static final System.Logger LOG = System.getLogger(Scheduler.class.getName());

    /** After this many attempts a round yields the thread, so that queued events are handled. */
    private static final int ATTEMPTS_IN_A_ROW = 64;

    final Timers timers;
    final SchedulerMetrics metrics;
    final PluginCaller plugins;
    final SchedulingQueue queue;
    /** The number of demands that have not ended, without those that a PreEnqueue plugin holds. */
    final AtomicInteger open = new AtomicInteger();

    private final Map<String, List<HostState>> hostsByGroup = new HashMap<>();
    final Set<MemoryPool> pools = new LinkedHashSet<>();

    private final Executor thread;
    private final AtomicLong sequence = new AtomicLong();
    private final AtomicBoolean idleNoted = new AtomicBoolean();
    private boolean changed;
    private boolean roundDue;

    /** Whether replicas in use keep a pool over its budget. */
    private volatile boolean overBudget;

    /** {@code thread} must run one task at a time, in order. Its backlog is a few tasks for each demand and replica. */
    public Scheduler(Profile profile, Registry registry, Executor thread, Timers timers) {
        this(profile, new SchedulerMetrics(registry, profile.added), thread, timers);
    }

    private Scheduler(Profile profile, SchedulerMetrics metrics, Executor thread, Timers timers) {
        this.timers = timers;
        this.thread = thread;
        this.metrics = metrics;
        this.plugins = new PluginCaller(profile, metrics, timers);
        this.queue = new SchedulingQueue(this, plugins, metrics);
        profile.plugins.forEach(plugin -> plugin.start(this::retryAll));
    }

    /** Makes a scheduler for other hosts that shares this one's metrics. Its plugins must have the same names. */
    public Scheduler sibling(Profile profile, Executor itsThread) {
        return new Scheduler(profile, metrics, itsThread, timers);
    }

    /**
     * Adds a worker to a {@linkplain Workload#hostGroup group}. It gets {@code loadsAtOnce} quick loads and as many slow ones.
     * {@code load} is called on the scheduler's thread.
     */
    public HostState addHost(String id, String group, MemoryPool pool, int loadsAtOnce, DoubleSupplier load) {
        return add(group, new HostState(this, id, false, pool, loadsAtOnce, load));
    }

    /** As {@link #addHost}, for a node, whose memory is its own. */
    public HostState addNode(String id, long capacityBytes, int loadsAtOnce, DoubleSupplier load) {
        return add("", new HostState(this, id, true, new MemoryPool(capacityBytes), loadsAtOnce, load));
    }

    /** Removes a worker that holds no replica. */
    public void removeHost(HostState host) {
        change(() -> {
            hostsByGroup.values().removeIf(hosts -> hosts.remove(host) && hosts.isEmpty());
            queue.dropLanes(hostsByGroup::containsKey);
        });
    }

    /** Removes a node. The owners of its replicas must still free them. */
    public void removeNode(HostState node) {
        change(() -> {
            hostsIn("").remove(node);
            pools.remove(node.pool);
            node.pool.abandonWaiting();
        });
    }

    /** Makes a demand's ticket. Nothing happens until it is submitted, so that its owner can store it first. */
    public Ticket ticket(Workload workload) {
        return new Ticket(this, workload, nextSequence());
    }

    /** Counts the demands in each part of the queue, and the attempts by result. Safe on any thread. */
    public Map<String, Long> figures() {
        return metrics.figures();
    }

    /** Runs the PreEnqueue plugins again for every demand that they hold. */
    public void retryAll() {
        change(() -> queue.wakeGated());
    }

    /** Reports that a replica's last request has ended. While no demand waits for memory, this costs two reads. */
    public void noteIdle() {
        if ((open.get() > 0 || overBudget) && !idleNoted.get() && idleNoted.compareAndSet(false, true)) {
            change(() -> idleNoted.set(false));
        }
    }

    long nextSequence() {
        return sequence.getAndIncrement();
    }

    void submit(Ticket ticket) {
        open.incrementAndGet();
        post(() -> queue.admit(ticket));
    }

    void ended() {
        open.decrementAndGet();
    }

    /** As {@link #post}, for an event that may let an unschedulable demand through. */
    void change(Runnable event) {
        post(() -> {
            changed = true;
            event.run();
        });
    }

    /** Runs a task on the scheduler's thread. A scheduling round follows, after whatever else is queued. */
    void post(Runnable task) {
        thread.execute(() -> {
            guard(task);
            if (!roundDue) {
                roundDue = true;
                thread.execute(() -> guard(this::round));
            }
        });
    }

    List<HostState> hostsIn(String group) {
        return hostsByGroup.computeIfAbsent(group, unused -> new ArrayList<>());
    }

    private HostState add(String group, HostState host) {
        change(() -> {
            hostsIn(group).add(host);
            pools.add(host.pool);
        });
        return host;
    }

    private void round() {
        roundDue = false;
        if (changed) {
            changed = false;
            boolean over = false;
            for (MemoryPool pool : pools) {
                pool.shrinkToFit();
                pool.startLoads();
                over |= pool.shortfall(0) > 0;
            }
            overBudget = over;
            queue.wakeUnschedulable();
        }
        for (int i = 0; i < ATTEMPTS_IN_A_ROW; i++) {
            Ticket next = queue.poll(this::isWorthAttempting);
            if (next == null) {
                return;
            }
            new Attempt(this, next).run();
        }
        post(() -> {});
    }

    /** Demands stay in the sorted queue until a host of their group can start a load, unless all of it is draining. */
    private boolean isWorthAttempting(SchedulingQueue.LaneKey lane) {
        List<HostState> hosts = hostsIn(lane.group());
        return hosts.stream().anyMatch(host -> host.canLoad(lane) && !host.isDraining())
                || hosts.stream().allMatch(HostState::isDraining);
    }

    private static void guard(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException e) {
            LOG.log(System.Logger.Level.ERROR, "the scheduler failed in an unforeseen way", e);
        }
    }
}
