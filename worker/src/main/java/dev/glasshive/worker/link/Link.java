package dev.glasshive.worker.link;

import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.AgentSettings;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;

/** The RPC methods and the sockets of a worker, and the agents at both ends of them. */
public final class Link {
    public static final int LOAD = 0;
    public static final int UNLOAD = 1;
    public static final int RUN = 2;
    public static final int QUICK_RUN = 3;

    /** Heartbeats have their own socket, so that they wait behind no tensor and count in no traffic figure. */
    public static final int HEARTBEAT = 4;

    /** A run that does not wait for a slot. */
    public static final int SPARE_RUN = 5;

    /** Answered at once by a Python worker, unless native code holds the interpreter's lock. */
    public static final int PING = 6;

    public static final String WORK_SOCKET = "work";
    public static final String HEARTBEAT_SOCKET = "beat";

    /** A worker prints this line when it listens. */
    public static final String READY = "glasshive worker ready";

    /** This limit is far above the runs and loads that the server ever has in flight. */
    private static final int MAX_CALLS = 1 << 20;

    private static final long HEADER_BYTES = 64 << 20;

    private Link() {}

    public static String nameOf(int worker) {
        return "worker-" + worker;
    }

    /** Makes an agent whose messages can hold whatever fits the server's buffers. */
    public static Agent agent(
            String name, int slots, long maxBuffered, Transport transport, Timers timers, RpcMetrics metrics) {
        return new Agent(
                new AgentSettings(name, slots, maxBuffered + HEADER_BYTES, MAX_CALLS), transport, timers, metrics);
    }
}
