package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code glasshive incidents}. */
@Command(
        name = "incidents",
        description = "Says what is wrong in a running server, since when, who is at fault, and what to do.",
        sortOptions = false)
final class IncidentsCommand implements Callable<Integer> {
    private static final int NAMES_SHOWN = 5;

    @Option(
            names = "--since",
            paramLabel = "DURATION",
            description = "Also lists the incidents that ended in this time, up to 7d. Default: 1h")
    private String since = "1h";

    @CommandLine.Mixin
    private OpsClient server = new OpsClient();

    @Override
    public Integer call() throws IOException, InterruptedException {
        return server.show(
                server.get("/api/v1/incidents" + Urls.query(Map.of("since", since))), IncidentsCommand::describe);
    }

    /** Names the culprit and the cause in one line. */
    static String headline(JsonNode incident) {
        return Text.printable(incident.path("model").asText("The server") + ": "
                + incident.path("summary").asText());
    }

    private static String describe(JsonNode reply) {
        long ongoing = reply.path("incidents")
                .valueStream()
                .filter(incident -> incident.path("ongoing").asBoolean())
                .count();
        StringBuilder text = new StringBuilder((ongoing == 0 ? "No incident" : Units.count(ongoing, "incident"))
                + " now, and " + (reply.path("incidents").size() - ongoing) + " ended in the last "
                + Text.printable(reply.path("since").asText()) + ".\n" + OpsClient.missingNodes(reply));
        for (JsonNode incident : reply.path("incidents")) {
            String time = incident.path("ongoing").asBoolean()
                    ? "since " + incident.path("since").asText()
                    : "from " + incident.path("since").asText() + " to "
                            + incident.path("until").asText();
            text.append('\n')
                    .append(incident.path("ongoing").asBoolean() ? "ONGOING    " : "ENDED      ")
                    .append(headline(incident))
                    .append('\n')
                    .append(field("Cause:", incident.path("cause").asText()))
                    .append(field(
                            "Harm:",
                            Units.count(incident.path("affected_requests").asLong(), "request") + ", " + time))
                    .append(incident.path("victims").isEmpty() ? "" : field("Victims:", victims(incident)))
                    .append(field("Evidence:", incident.path("evidence").asText()))
                    .append(field("Try:", incident.path("advice").asText()));
        }
        TextTable unknown = new TextTable("UNKNOWN MODEL", "VERSION", "REQUESTS");
        reply.path("unknown_models")
                .valueStream()
                .limit(NAMES_SHOWN)
                .forEach(name -> unknown.add(
                        name.path("name").asText(),
                        name.path("version").asText("-"),
                        name.path("requests").asText()));
        return text + (reply.path("unknown_models").isEmpty() ? "" : "\n" + unknown);
    }

    private static String victims(JsonNode incident) {
        int more = incident.path("victim_count").asInt() - NAMES_SHOWN;
        return incident.path("victims")
                        .valueStream()
                        .limit(NAMES_SHOWN)
                        .map(JsonNode::asText)
                        .collect(Collectors.joining(", "))
                + (more > 0 ? " and " + Units.count(more) + " more" : "");
    }

    private static String field(String name, String value) {
        return String.format("%-11s%s\n", name, Text.printable(value));
    }
}
