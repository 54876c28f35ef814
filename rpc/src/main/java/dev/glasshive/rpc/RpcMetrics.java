package dev.glasshive.rpc;

import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.ToIntFunction;

/** The families of agents and of their peers. Processes that merge their metrics each declare them. */
public final class RpcMetrics {
    private final EntityKind agents;
    private final Map<Gauge, ToIntFunction<AgentStats.Reading>> gauges = new LinkedHashMap<>();
    private final Histogram slotWait;

    private final EntityKind links;
    private final Counter calls;
    private final Counter sentBytes;
    private final Counter receivedBytes;
    private final Counter errors;
    private final Counter timeouts;

    /** Sets room aside for so many agents, and so many pairs of an agent and a peer. */
    public RpcMetrics(Registry registry, int mostAgents, int mostLinks) {
        agents = registry.fixedKind(mostAgents, "agent");
        gauge("thread_pool_size", "Compute slots.", AgentStats.Reading::threads);
        gauge("idle_threads", "Compute slots that are free.", AgentStats.Reading::idleThreads);
        gauge("client_active_calls", "Calls sent that have not ended.", AgentStats.Reading::clientCalls);
        gauge("server_active_calls", "Calls received that wait or run.", AgentStats.Reading::serverCalls);
        gauge(
                "server_active_async_calls",
                "Calls received whose handler's future is pending.",
                AgentStats.Reading::asyncCalls);
        slotWait = agents.histogram(
                "glasshive_rpc_slot_wait_seconds", "Time that calls waited for a compute slot.", Buckets.seconds());

        links = registry.fixedKind(mostLinks, "agent", "peer");
        calls = links.counter("glasshive_rpc_calls_total", "Calls to the peer, or from it.");
        sentBytes = links.counter("glasshive_rpc_sent_bytes_total", "Bytes of the frames sent to the peer.");
        receivedBytes =
                links.counter("glasshive_rpc_received_bytes_total", "Bytes of the frames received from the peer.");
        errors =
                links.counter("glasshive_rpc_errors_total", "Calls that failed or were cut off, and malformed frames.");
        timeouts = links.counter("glasshive_rpc_timeouts_total", "Calls whose deadline passed.");
    }

    /** Metrics that no scrape shows. */
    public static RpcMetrics unexported() {
        return new RpcMetrics(Registry.builder().withoutThread().build(), 1, 1);
    }

    AgentStats open(AgentSettings agent) {
        Scope scope = agents.lookUp(agent.name());
        AgentStats stats = new AgentStats(agent.threads(), nanos -> slotWait.observeNanos(scope, nanos));
        gauges.forEach((gauge, field) -> gauge.watch(scope, () -> field.applyAsInt(stats.read())));
        return stats;
    }

    Traffic traffic(String agent, String peer) {
        return new Traffic(peer, links.lookUp(agent, peer));
    }

    private void gauge(String name, String help, ToIntFunction<AgentStats.Reading> field) {
        gauges.put(agents.gauge("glasshive_rpc_" + name, help), field);
    }

    /** What passes between one agent and one peer, over all of their connections. */
    final class Traffic {
        private final String peer;
        private final Scope scope;

        private Traffic(String peer, Scope scope) {
            this.peer = peer;
            this.scope = scope;
        }

        String peer() {
            return peer;
        }

        void called() {
            calls.increment(scope);
        }

        void sent(long bytes) {
            sentBytes.add(scope, bytes);
        }

        void received(long bytes) {
            receivedBytes.add(scope, bytes);
        }

        /** A cancellation is neither an error nor a timeout. */
        void ended(RpcException.Reason reason) {
            if (reason != RpcException.Reason.CANCELLED) {
                (reason == RpcException.Reason.TIMEOUT ? timeouts : errors).increment(scope);
            }
        }
    }
}
