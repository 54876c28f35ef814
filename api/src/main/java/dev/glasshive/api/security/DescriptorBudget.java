package dev.glasshive.api.security;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ServerSettings;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shares the process's file descriptors among the three ports, and keeps some from all of them for loads, workers and
 * the state. Each port has a part of its own, and the rest goes to whichever needs it.
 */
public final class DescriptorBudget {
    private static final Logger LOG = LoggerFactory.getLogger(DescriptorBudget.class);
    private static final int PORTS = 3;
    private static final int MAX_SURPLUS = 64;

    /** For the files that loads, scans and the state open for a moment. */
    private static final int RESERVED = 32;

    /** Fewer than this would not give each port a surplus and a part of its own. */
    private static final int LEAST_AVAILABLE = 24;

    private final long limit;
    private final int surplusEach;
    private final int ownEach;
    private final Semaphore common;

    /**
     * Divides what the process does not use already.
     *
     * @param forLinks the descriptors that event loops, and links to workers and other nodes, will take
     * @throws SettingsException if too few are left to serve
     */
    private DescriptorBudget(long limit, long open, long forLinks) {
        long needed = open + forLinks + RESERVED;
        if (limit - needed < LEAST_AVAILABLE) {
            throw new SettingsException("the limit on open files (ulimit -n) is " + limit
                    + ", and the server needs at least " + (needed + LEAST_AVAILABLE));
        }
        int available = (int) Math.min(Integer.MAX_VALUE, limit - needed);
        this.limit = limit;
        this.surplusEach = Math.min(MAX_SURPLUS, available / 20);
        this.ownEach = available / 12;
        // As many connections as the surplus may be closing, on top of it.
        this.common = new Semaphore(available - PORTS * (ownEach + 2 * surplusEach));
    }

    /** Call this before the event loops and the workers start, whose descriptors it sets aside. */
    public static DescriptorBudget ofThisProcess(ServerSettings settings) {
        if (!(ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix)) {
            return new DescriptorBudget(Integer.MAX_VALUE, 0, 0);
        }
        long limit = unix.getMaxFileDescriptorCount();
        int loops = settings.runs().cpus();
        int workers = settings.workers().count() + settings.workers().pythonWorkers();
        // An event loop has three descriptors. A worker has two sockets for each of up to 8 loops, and three pipes.
        long forLinks = 3L * loops + workers * (2L * Math.min(loops, 8) + 3);
        long forNodes = settings.cluster().isPresent() ? limit / 8 : 0;
        DescriptorBudget budget = new DescriptorBudget(limit, unix.getOpenFileDescriptorCount(), forLinks + forNodes);
        int most = budget.ownEach + budget.common.availablePermits();
        if (most < settings.connections().maxConnections()) {
            LOG.info(
                    "the limit on open files (ulimit -n) allows a port {} connections, fewer than --max-connections",
                    most);
        }
        return budget;
    }

    int surplusEach() {
        return surplusEach;
    }

    /** Takes a descriptor for a port that has this many connections. */
    boolean tryTake(int held) {
        return held < ownEach || common.tryAcquire();
    }

    /** Gives a descriptor back, from a port that has this many connections left. */
    void release(int held) {
        if (held >= ownEach) {
            common.release();
        }
    }

    String describeShortage() {
        return "this port has all the connections that the limit on open files (ulimit -n is " + limit + ") allows";
    }
}
