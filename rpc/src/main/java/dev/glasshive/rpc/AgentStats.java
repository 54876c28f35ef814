package dev.glasshive.rpc;

import java.util.function.LongConsumer;

/** An agent's present load. One lock guards all of it, so that a reading is of one moment. */
final class AgentStats {
    private final int threads;
    private final LongConsumer slotWaits;

    private int busyThreads;
    private int clientCalls;
    private int serverCalls;
    private int asyncCalls;
    private long waits;
    private double waitedMicros;

    /** The resource that a served call holds until it ends. */
    enum Holding {
        NOTHING,
        SLOT,
        FUTURE
    }

    /** The agent's load at one moment. */
    record Reading(
            int threads, int idleThreads, int clientCalls, int serverCalls, int asyncCalls, double averageWaitMicros) {}

    AgentStats(int threads, LongConsumer slotWaits) {
        this.threads = threads;
        this.slotWaits = slotWaits;
    }

    synchronized void clientCalls(int change) {
        clientCalls += change;
    }

    synchronized void serverCallBegan() {
        serverCalls++;
    }

    synchronized void futureAwaited() {
        asyncCalls++;
    }

    synchronized void slotTaken(long waitedNanos) {
        busyThreads++;
        waits++;
        waitedMicros += waitedNanos / 1e3;
        slotWaits.accept(waitedNanos);
    }

    synchronized void serverCallEnded(Holding held) {
        serverCalls--;
        busyThreads -= held == Holding.SLOT ? 1 : 0;
        asyncCalls -= held == Holding.FUTURE ? 1 : 0;
    }

    synchronized Reading read() {
        return new Reading(
                threads,
                threads - busyThreads,
                clientCalls,
                serverCalls,
                asyncCalls,
                waits == 0 ? 0 : waitedMicros / (double) waits);
    }
}
