package dev.glasshive.cluster;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.common.Timers;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps this node's entry in etcd alive, makes it anew if it has lapsed, and stands for election when there is no leader. */
final class Lease implements AutoCloseable {
    static final Duration TIME_TO_LIVE = Duration.ofSeconds(5);
    private static final Logger LOG = LoggerFactory.getLogger(Lease.class);

    private static final int ROUNDS_TO_ABSTAIN = 10;

    private final Etcd etcd;
    private final Timers timers;
    private final Member self;
    private final BooleanSupplier leaderWanted;
    private final Semaphore wake = new Semaphore(0);
    private final Thread thread = Threads.named("lease").newThread(this::run);

    /** 0 while there is none. */
    private volatile long id;

    private volatile long renewedNanos;
    private volatile boolean entered;
    /** For so many more rounds, it lets others stand for election. */
    private final AtomicInteger abstaining = new AtomicInteger();

    private volatile boolean closed;

    Lease(Etcd etcd, Timers timers, Member self, BooleanSupplier leaderWanted) {
        this.etcd = etcd;
        this.timers = timers;
        this.self = self;
        this.leaderWanted = leaderWanted;
    }

    /** @throws SettingsException if a living node has this one's id. The lease of one that has just died is waited out */
    void start() {
        long start = timers.nanoTime();
        while (!renew()) {
            if (timers.nanoTime() - start > TIME_TO_LIVE.plusSeconds(3).toNanos()) {
                throw new SettingsException("--node-id: another node is running as " + Text.quote(self.id()));
            }
            etcd.pause();
        }
        thread.start();
    }

    boolean isOwn(long lease) {
        return lease != 0 && lease == id;
    }

    /** If not, etcd may have given the leadership to another. */
    boolean isFresh() {
        return entered && timers.nanoTime() - renewedNanos < TIME_TO_LIVE.toNanos();
    }

    /** The leader, or this node's own entry, has gone. */
    void review(boolean entryGone) {
        if (entryGone) {
            entered = false;
        }
        wake.release();
    }

    void resign() {
        abstaining.set(ROUNDS_TO_ABSTAIN);
        wake.release();
    }

    /** Sets a key that goes when this node does. This blocks. */
    void put(String key, String value) {
        if (!entered) {
            throw new StoreException("this node has no lease", null);
        }
        etcd.transact(List.of(), List.of(etcd.set(Keys.PREFIX + key, Optional.of(value), id)));
    }

    /** The others learn at once that this node has gone. */
    @Override
    public void close() {
        closed = true;
        wake.release();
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
        while (!closed) {
            try {
                boolean member = renew();
                if (abstaining.getAndUpdate(rounds -> Math.max(0, rounds - 1)) > 0) {
                    giveUp(Keys.PREFIX + Keys.LEADER);
                } else if (member && leaderWanted.getAsBoolean()) {
                    claim(Keys.LEADER, self.id());
                }
            } catch (StoreException e) {
                LOG.debug("the lease has not been renewed", e);
            }
            try {
                if (wake.tryAcquire(1, TimeUnit.SECONDS)) {
                    wake.drainPermits();
                }
            } catch (InterruptedException e) {
                return;
            }
        }
    }

    /** False while another lease holds this node's id. */
    private boolean renew() {
        long asked = timers.nanoTime();
        if (id != 0 && !keepAlive() && !closed) {
            LOG.warn("this node's lease in etcd has lapsed, so it joins the cluster anew");
            id = 0;
            entered = false;
        }
        if (id == 0) {
            id = etcd.call(client -> client.getLeaseClient().grant(TIME_TO_LIVE.toSeconds()))
                    .getID();
        }
        renewedNanos = asked;
        if (!entered && !closed) {
            entered = claim(Keys.NODES + self.id(), self.encode());
        }
        return entered;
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

    private void giveUp(String name) {
        etcd.read(name)
                .filter(entry -> isOwn(entry.getLease()))
                .ifPresent(own -> etcd.transact(
                        List.of(etcd.isAt(name, own.getModRevision())), List.of(etcd.set(name, Optional.empty(), 0))));
    }

    /** True also if an earlier claim, whose answer was lost, has gone through. */
    private boolean claim(String key, String value) {
        String name = Keys.PREFIX + key;
        return etcd.transact(List.of(etcd.isAt(name, Store.ABSENT)), List.of(etcd.set(name, Optional.of(value), id)))
                || etcd.read(name).filter(entry -> isOwn(entry.getLease())).isPresent();
    }
}
