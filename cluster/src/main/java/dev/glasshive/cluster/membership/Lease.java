package dev.glasshive.cluster.membership;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.protocol.ClusterKeys;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Renews this node's lease in etcd every second, registers the node again if the lease has expired, and stands for
 * election when there is no leader.
 */
public final class Lease implements AutoCloseable {
    public static final Duration TIME_TO_LIVE = Duration.ofSeconds(5);
    private static final Logger LOG = LoggerFactory.getLogger(Lease.class);

    private static final int ROUNDS_TO_ABSTAIN = 10;
    private static final long LATE_NANOS = TimeUnit.MILLISECONDS.toNanos(1500);

    /** A full etcd still renews leases, so only a write shows that it is full. */
    private static final int ROUNDS_BETWEEN_WRITES = 10;

    private final Etcd etcd;
    private final Timers timers;
    private final Member self;
    private final MemberList members;
    private final Semaphore wakeups = new Semaphore(0);
    private final Thread thread = Threads.named("lease").newThread(this::run);

    /** The lease's id in etcd, or 0 while there is none. */
    private volatile long id;

    private volatile long renewedNanos;
    private volatile boolean registered;
    /** The number of rounds for which this node still leaves the election to others. */
    private final AtomicInteger abstaining = new AtomicInteger();

    private volatile boolean closed;

    public Lease(Etcd etcd, Timers timers, Member self, MemberList members) {
        this.etcd = etcd;
        this.timers = timers;
        this.self = self;
        this.members = members;
    }

    /**
     * Registers this node. If a node with the same id has just died, this waits for its lease to expire. If etcd is
     * full, the node serves without being a member, and registers once it can.
     *
     * @throws SettingsException if a running node has the same id
     */
    public void start() {
        long start = timers.nanoTime();
        while (!renewUnlessFull()) {
            if (timers.nanoTime() - start > TIME_TO_LIVE.plusSeconds(3).toNanos()) {
                throw new SettingsException("--node-id: another node is running as " + Text.quote(self.id()));
            }
            etcd.pause();
        }
        thread.start();
    }

    public boolean isOwn(long lease) {
        return lease != 0 && lease == id;
    }

    /** Whether the lease was renewed within its time to live. If not, another node may be the leader. */
    public boolean isFresh() {
        return registered && timers.nanoTime() - renewedNanos < TIME_TO_LIVE.toNanos();
    }

    /** Whether a renewal is overdue, which is the first sign that this node has lost etcd. */
    public boolean isLate() {
        return timers.nanoTime() - renewedNanos > LATE_NANOS;
    }

    /** Starts the next round at once, because the leader or this node's entry has changed. */
    public void wake(boolean entryDeleted) {
        if (entryDeleted) {
            registered = false;
        }
        wakeups.release();
    }

    /** Gives up the leadership, and does not stand for election for some rounds. */
    public void resign() {
        abstaining.set(ROUNDS_TO_ABSTAIN);
        wakeups.release();
    }

    /** Sets a key that etcd deletes with this lease. Blocks, and returns false if the write may have failed. */
    public boolean tryToPut(String key, String value) {
        try {
            return registered
                    && etcd.transact(List.of(), List.of(etcd.set(ClusterKeys.PREFIX + key, Optional.of(value), id)));
        } catch (StoreException e) {
            return false;
        }
    }

    /** Revokes the lease, so that the other nodes learn at once that this one has gone. */
    @Override
    public void close() {
        closed = true;
        wakeups.release();
        try {
            long last = id;
            if (last != 0 && etcd.isReachable()) {
                etcd.call(client -> client.getLeaseClient().revoke(last));
            }
        } catch (StoreException e) {
            LOG.debug("the lease is left to lapse", e);
        }
    }

    private void run() {
        for (long round = 1; !closed; round++) {
            try {
                boolean member = renewUnlessFull() && registered;
                if (abstaining.getAndUpdate(rounds -> Math.max(0, rounds - 1)) > 0) {
                    deleteIfOwn(ClusterKeys.PREFIX + ClusterKeys.LEADER);
                } else if (member && members.needsLeader()) {
                    claim(ClusterKeys.LEADER, self.id());
                }
            } catch (StoreException e) {
                LOG.debug("the lease has not been renewed", e);
            }
            try {
                if (etcd.isReachable() && (etcd.isFull() || round % ROUNDS_BETWEEN_WRITES == 0)) {
                    etcd.markFormat();
                }
            } catch (StoreException e) {
                LOG.debug("etcd takes no writes", e);
            }
            try {
                if (wakeups.tryAcquire(1, TimeUnit.SECONDS)) {
                    wakeups.drainPermits();
                }
            } catch (InterruptedException e) {
                return;
            }
        }
    }

    private boolean renewUnlessFull() {
        try {
            return renew();
        } catch (StoreException e) {
            if (etcd.isFull()) {
                return true;
            }
            throw e;
        }
    }

    /** Returns false while another lease holds this node's id. */
    private boolean renew() {
        long requestedNanos = timers.nanoTime();
        if (id != 0 && !keepAlive() && !closed) {
            LOG.warn("this node's lease in etcd has lapsed, so it joins the cluster anew");
            id = 0;
            registered = false;
        }
        if (id == 0) {
            id = etcd.call(client -> client.getLeaseClient().grant(TIME_TO_LIVE.toSeconds()))
                    .getID();
        }
        renewedNanos = requestedNanos;
        if (!registered && !closed) {
            registered = claim(ClusterKeys.NODES + self.id(), self.encode());
        }
        return registered;
    }

    private boolean keepAlive() {
        try {
            return etcd.call(client -> client.getLeaseClient().keepAliveOnce(id))
                            .getTTL()
                    > 0;
        } catch (StoreException e) {
            if (String.valueOf(e.getMessage()).contains("lease not found")) {
                return false;
            }
            throw e;
        }
    }

    private void deleteIfOwn(String name) {
        etcd.read(name)
                .filter(entry -> isOwn(entry.getLease()))
                .ifPresent(own -> etcd.transact(
                        List.of(etcd.isAt(name, own.getModRevision())), List.of(etcd.set(name, Optional.empty(), 0))));
    }

    /** Creates the key under this lease. Also returns true if an earlier claim succeeded and its answer was lost. */
    private boolean claim(String key, String value) {
        String name = ClusterKeys.PREFIX + key;
        return etcd.transact(List.of(etcd.isAt(name, Store.ABSENT)), List.of(etcd.set(name, Optional.of(value), id)))
                || etcd.read(name).filter(entry -> isOwn(entry.getLease())).isPresent();
    }
}
