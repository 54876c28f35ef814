package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Signals;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import java.io.IOException;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code glasshive top}. */
@Command(
        name = "top",
        description = "Ranks a running server's models, the worst first. In a terminal it stays live.",
        sortOptions = false)
final class TopCommand implements Callable<Integer> {
    private static final Duration REFRESH = Duration.ofSeconds(2);
    private static final int LONGEST_LIVE_NAME = 40;

    // Switches to the alternate screen, without line wrapping, so that the shell's screen comes back as it was.
    private static final String ENTER = "\033[?1049h\033[?7l";
    private static final String LEAVE = "\033[?7h\033[?1049l";
    private static final String CLEAR = "\033[H\033[2J";

    @Option(
            names = "--by",
            paramLabel = "WHAT",
            completionCandidates = Orders.class,
            description = "One of ${COMPLETION-CANDIDATES}. Default: impact")
    private String by = "impact";

    @Option(names = "--since", paramLabel = "DURATION", description = "The window, up to 7d. Default: 5m")
    private String since = "5m";

    @Option(names = "--limit", paramLabel = "N", description = "Default: 20")
    private String limit = "20";

    @Option(names = "--search", paramLabel = "TEXT", description = "Only models with this in their names.")
    private String search = "";

    @Option(names = "--once", description = "Prints one table, as it does into a pipe.")
    private boolean once;

    @CommandLine.Mixin
    private OpsClient server = new OpsClient();

    static final class Orders implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return List.of("impact", "p99", "requests", "errors", "queue", "cold", "compute", "memory")
                    .iterator();
        }
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        String path = "/api/v1/models" + Urls.query(Map.of("by", by, "since", since, "limit", limit, "search", search));
        JsonNode first = server.get(path);
        if (once || server.wantsJson() || !Terminal.isInteractive()) {
            return server.show(first, reply -> describe(reply, Integer.MAX_VALUE));
        }
        CountDownLatch stop = Signals.stopRequested();
        System.out.print(ENTER + CLEAR + describe(first, LONGEST_LIVE_NAME));
        try {
            while (!stop.await(REFRESH.toMillis(), TimeUnit.MILLISECONDS)) {
                System.out.print(CLEAR + frame(path));
            }
        } finally {
            System.out.print(LEAVE);
        }
        return CommandLine.ExitCode.OK;
    }

    /** Renders one screen. An error becomes text, so that the command outlasts a restart of the server. */
    private String frame(String path) throws InterruptedException {
        try {
            return describe(server.get(path), LONGEST_LIVE_NAME);
        } catch (IOException e) {
            return Text.printable(String.valueOf(e.getMessage())) + "\n";
        }
    }

    private static String describe(JsonNode reply, int longestName) {
        TextTable table = new TextTable(
                "MODEL",
                "STATE",
                "REQUESTS",
                "ERRORS",
                "P50",
                "P99",
                "QUEUE",
                "LOADS",
                "COMPUTE",
                "MEMORY",
                "AFFECTED");
        for (JsonNode model : reply.path("models")) {
            table.add(
                    Text.shorten(model.path("name").asText(), longestName),
                    model.path("state").asText(),
                    model.path("requests").asText(),
                    model.path("errors").asText(),
                    compactDuration(model.path("p50_seconds")),
                    compactDuration(model.path("p99_seconds")),
                    compactDuration(model.path("queue_seconds")),
                    model.path("cold_loads").asText(),
                    compactDuration(model.path("compute_seconds")),
                    Units.bytes(model.path("memory_bytes").asDouble()).replace(" ", ""),
                    model.path("affected_requests").asText("-"));
        }
        return Text.printable(reply.path("models").size() + " of "
                        + Units.count(reply.path("matching").asLong(), "model") + " by "
                        + reply.path("by").asText() + ", over the last "
                        + reply.path("since").asText())
                + "\n" + OpsClient.missingNodes(reply) + table;
    }

    /** Formats a duration without a space, so that awk finds the columns. */
    private static String compactDuration(JsonNode seconds) {
        return seconds.isNumber() ? Units.seconds(seconds.asDouble()).replace(" ", "") : "-";
    }
}
