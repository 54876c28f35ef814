package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import java.io.IOException;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** {@code glasshive status}. */
@Command(
        name = "status",
        description = "Shows a running server's incidents, memory, nodes and worker processes.",
        sortOptions = false)
final class StatusCommand implements Callable<Integer> {
    @CommandLine.Mixin
    private OpsClient server = new OpsClient();

    @Override
    public Integer call() throws IOException, InterruptedException {
        return server.show(server.get("/api/v1/status"), StatusCommand::describe);
    }

    private static String describe(JsonNode reply) {
        String fault = reply.has("repository_error")
                ? "The repository cannot be read: "
                        + Text.printable(reply.path("repository_error").asText()) + "\n"
                : "";
        double excess = reply.path("memory_excess_bytes").asDouble();
        return String.format(
                        Locale.ROOT,
                        "Models: %d. The loaded ones take %.1fm of %.1fm (--memory).\n",
                        reply.path("models").asInt(),
                        Math.max(0, reply.path("memory_used_bytes").asDouble() - excess) / (1 << 20),
                        reply.path("memory_capacity_bytes").asDouble() / (1 << 20))
                + (excess == 0
                        ? ""
                        : String.format(
                                Locale.ROOT,
                                "Excess: the processes that run them hold another %.1fm, which no model explains.\n",
                                excess / (1 << 20)))
                + fault
                + reply.path("incidents")
                        .valueStream()
                        .map(incident -> "Incident: " + IncidentsCommand.headline(incident) + "\n")
                        .collect(Collectors.joining())
                + OpsClient.missingNodes(reply)
                + describeNodes(reply)
                + describeWorkers(reply);
    }

    private static String describeNodes(JsonNode reply) {
        TextTable table =
                new TextTable("NODE", "STATE", "ADDRESS", "LEADER", "ETCD", "LOADED", "OUTSTANDING", "MEMORY");
        for (JsonNode node : reply.path("nodes")) {
            boolean answered = node.has("address");
            table.add(
                    node.path("id").asText(),
                    node.path("state").asText(),
                    node.path("address").asText("-"),
                    node.path("leader").asBoolean() ? "yes" : "-",
                    !answered
                            ? "-"
                            : node.path("etcd_reachable").asBoolean()
                                    ? "ok"
                                    : node.path("etcd_full").asBoolean() ? "full" : "away",
                    node.path("models_loaded").asText("-"),
                    node.path("requests_outstanding").asText("-"),
                    answered
                            ? Units.percent(node.path("memory_used_bytes").asDouble()
                                    / node.path("memory_capacity_bytes").asDouble())
                            : "-");
        }
        return reply.has("nodes") ? table.toString() : "";
    }

    private static String describeWorkers(JsonNode reply) {
        if (reply.path("workers").isEmpty()) {
            return "No worker processes: models run in the server's own (--workers 0).\n";
        }
        TextTable table = new TextTable(
                "WORKER",
                "PID",
                "STATE",
                "MODELS",
                "QUEUED",
                "BUSY SLOTS",
                "SLOT WAIT",
                "RSS",
                "CPU",
                "GC PAUSES",
                "RESTARTS");
        StringBuilder exits = new StringBuilder();
        for (JsonNode worker : reply.path("workers")) {
            JsonNode agent = worker.path("agent");
            boolean isJvm = !worker.has("runtime");
            int slots = agent.path("agent.thread_pool_size").asInt();
            table.add(
                    nameOf(worker) + (isJvm ? "" : " (" + worker.path("runtime").asText() + ")"),
                    worker.path("pid").asText("-"),
                    worker.path("state").asText(),
                    worker.path("models").asText(),
                    worker.path("queue_depth").asText(),
                    (slots - agent.path("agent.num_idle_threads").asInt()) + "/" + slots,
                    isJvm
                            ? Math.round(agent.path("agent.slot_average_wait_time_us")
                                            .asDouble()) + "us"
                            : "-",
                    (worker.path("rss_bytes").asLong() >> 20) + "m",
                    String.format(
                            Locale.ROOT, "%.1fs", worker.path("cpu_seconds").asDouble()),
                    isJvm ? Math.round(1000 * worker.path("gc_pause_seconds").asDouble()) + "ms" : "-",
                    worker.path("restarts").asText());
            if (worker.has("last_exit")) {
                exits.append(Text.printable("Last time, worker " + nameOf(worker) + " "
                                + worker.path("last_exit").asText()))
                        .append(".\n");
            }
        }
        return table.toString() + exits;
    }

    private static String nameOf(JsonNode worker) {
        return (worker.has("node") ? worker.path("node").asText() + "/" : "")
                + worker.path("id").asText();
    }
}
