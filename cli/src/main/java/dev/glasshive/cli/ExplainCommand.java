package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.config.Objective;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code glasshive explain}. */
@Command(
        name = "explain",
        description = "Says why a model of a running server is slow or failing, and what to try.",
        sortOptions = false)
final class ExplainCommand implements Callable<Integer> {
    private static final int BAR_LENGTH = 30;

    @Parameters(paramLabel = "MODEL", description = "Its name, or a vmodel's.")
    private String model = "";

    @Option(
            names = "--since",
            paramLabel = "DURATION",
            description = "What counts as now, up to 7d. Under 1h, the rest of the hour is before. Default: 5m")
    private String since = "5m";

    @Option(names = "--model-version", paramLabel = "VERSION", description = "Only the requests to this version.")
    private String version = "";

    @CommandLine.Mixin
    private OpsClient server = new OpsClient();

    @Override
    public Integer call() throws IOException, InterruptedException {
        return server.show(
                server.get("/api/v1/models/" + Urls.segment(model)
                        + Urls.query(
                                version.isEmpty()
                                        ? Map.of("since", since)
                                        : Map.of("since", since, "version", version))),
                ExplainCommand::describe);
    }

    private static String describe(JsonNode report) {
        JsonNode recent = report.path("recent");
        StringBuilder text = new StringBuilder(line(report.path("name").asText() + " ("
                + report.path("state").asText() + "): " + report.path("summary").asText()));
        if (report.has("active_model")) {
            text.append(line("It is a vmodel, and its active model is "
                    + report.path("active_model").asText() + "."));
        }
        if (report.path("objective").isObject()) {
            text.append(line(objective(report.path("objective"))));
        }
        if (report.has("nodes")) {
            text.append(line("It is loaded on "
                    + report.path("nodes").valueStream().map(JsonNode::asText).collect(Collectors.joining(", "))
                    + "."));
        }
        text.append(OpsClient.missingNodes(report)).append('\n').append(latency(recent));
        if (report.path("served").size() > 1) {
            text.append('\n').append(versions(report.path("served")));
        }
        if (report.has("steps")) {
            text.append('\n').append(steps(report.path("steps")));
        }
        if (recent.has("slow")) {
            text.append('\n').append(stages(recent.path("slow")));
        }
        for (JsonNode cause : report.path("causes")) {
            text.append('\n')
                    .append(line("Cause:     " + cause.path("summary").asText()))
                    .append(line("Evidence:  " + cause.path("evidence").asText()))
                    .append(line("Try:       " + cause.path("advice").asText()));
        }
        report.path("warnings").forEach(warning -> text.append('\n').append(line("Warning: " + warning.asText())));
        if (report.has("update_error")) {
            text.append('\n')
                    .append(line("Its last update has not taken effect: "
                            + report.path("update_error").asText()));
        }
        if (recent.has("slow")) {
            text.append(examples(
                    "SLOWEST", "TOOK", recent.path("slowest_requests"), request -> seconds(request.path("seconds"))));
        }
        return text
                + examples(
                        "FAILED",
                        "OUTCOME",
                        recent.path("failed_requests"),
                        request -> request.path("outcome").asText());
    }

    private static TextTable latency(JsonNode recent) {
        TextTable table = new TextTable("", "REQUESTS", "ERRORS", "P50", "P99");
        for (String when : List.of("now", "before")) {
            JsonNode figures = recent.path(when);
            table.add(
                    when.equals("now") ? "now (" + recent.path("since").asText() + ")" : when,
                    Units.count(figures.path("requests").asLong()),
                    Units.count(figures.path("errors").asLong()),
                    seconds(figures.path("p50_seconds")),
                    seconds(figures.path("p99_seconds")));
        }
        return table;
    }

    private static String objective(JsonNode objective) {
        List<String> parts = new ArrayList<>();
        if (objective.has("latency_seconds")) {
            parts.add(Objective.format(objective.path("percentile").asDouble()) + " within "
                    + seconds(objective.path("latency_seconds")) + " ("
                    + Units.count(objective.path("slow_requests").asLong()) + " took longer)");
        }
        if (objective.has("success")) {
            parts.add(Objective.format(objective.path("success").asDouble()) + " without an error ("
                    + Units.count(objective.path("failed_requests").asLong()) + " failed)");
        }
        return "It " + (objective.path("met").asBoolean() ? "meets" : "misses") + " its objective: "
                + String.join(", and ", parts) + ".";
    }

    private static TextTable versions(JsonNode served) {
        TextTable table = new TextTable("VERSION (1h)", "SINCE", "REQUESTS", "ERRORS", "P50", "P99");
        for (JsonNode version : served) {
            JsonNode hour = version.path("hour");
            table.add(
                    (version.has("model") ? version.path("model").asText() + "/" : "")
                            + version.path("version").asText()
                            + (version.path("replaced").asBoolean() ? " (earlier file)" : ""),
                    version.path("since").asText(),
                    Units.count(hour.path("requests").asLong()),
                    Units.count(hour.path("errors").asLong()),
                    seconds(hour.path("p50_seconds")),
                    seconds(hour.path("p99_seconds")));
        }
        return table;
    }

    private static TextTable steps(JsonNode steps) {
        TextTable table = new TextTable("STEP", "MODEL", "CALLS", "ERRORS", "EACH", "SHARE", "");
        for (JsonNode step : steps) {
            double share = step.path("share").asDouble();
            table.add(
                    step.path("step").asText(),
                    step.path("model").asText(),
                    Units.count(step.path("requests").asLong()),
                    Units.count(step.path("errors").asLong()),
                    seconds(step.path("mean_seconds")),
                    Units.percent(share),
                    "#".repeat((int) Math.round(BAR_LENGTH * share)));
        }
        return table;
    }

    private static String stages(JsonNode slow) {
        long requests = slow.path("requests").asLong();
        double total = slow.path("stage_seconds")
                .valueStream()
                .mapToDouble(JsonNode::asDouble)
                .sum();
        TextTable table = new TextTable("STAGE", "EACH", "SHARE", "");
        for (Map.Entry<String, JsonNode> stage : slow.path("stage_seconds").properties()) {
            double seconds = stage.getValue().asDouble();
            table.add(
                    stage.getKey(),
                    Units.seconds(seconds / (double) requests),
                    Units.percent(seconds / total),
                    "#".repeat((int) Math.round(BAR_LENGTH * seconds / total)));
        }
        return line("Where the " + Units.count(requests, "request") + " of " + seconds(slow.path("at_least_seconds"))
                        + " or more spent their time:")
                + table;
    }

    private static String examples(String title, String heading, JsonNode requests, Function<JsonNode, String> cell) {
        boolean named = requests.valueStream().anyMatch(request -> request.has("caller_name"));
        boolean traced = requests.valueStream().anyMatch(request -> request.has("trace_id"));
        TextTable table = new TextTable(title, "ID", heading, named ? "CALLER" : "", traced ? "TRACE" : "");
        requests.forEach(request -> table.add(
                request.path("time").asText(),
                request.path("id").asText("-"),
                cell.apply(request),
                request.path("caller_name").asText(),
                request.path("trace_id").asText()));
        return requests.isEmpty() ? "" : "\n" + table;
    }

    private static String seconds(JsonNode value) {
        return value.isNumber() ? Units.seconds(value.asDouble()) : "-";
    }

    private static String line(String text) {
        return Text.printable(text) + "\n";
    }
}
