package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code glasshive events}. */
@Command(
        name = "events",
        description = "Shows what has lately happened to a running server's models and vmodels.",
        sortOptions = false)
final class EventsCommand implements Callable<Integer> {
    private static final Set<String> SHOWN_APART = Set.of("name", "state", "reason", "message", "after");

    @Option(names = "--model", paramLabel = "NAME", description = "Only what is about this model or vmodel.")
    private String model = "";

    @Option(
            names = {"-f", "--follow"},
            description = "Goes on until Ctrl-C.")
    private boolean follow;

    @CommandLine.Mixin
    private OpsClient server = new OpsClient();

    @Override
    public Integer call() throws IOException, InterruptedException {
        String[] endReason = {"the server has closed the stream"};
        server.forEachLine(
                "/api/v1/events" + Urls.query(Map.of("follow", Boolean.toString(follow), "model", model)), event -> {
                    String type = event.path("type").asText();
                    if (type.equals("ERROR")) {
                        endReason[0] = event.at("/error/message").asText();
                    } else if (!type.equals("HEARTBEAT")) {
                        server.show(event, EventsCommand::describe);
                    }
                    // Stop when the output is closed, as when it is piped into head.
                    return !System.out.checkError();
                });
        if (follow && !System.out.checkError()) {
            throw new IOException(endReason[0]);
        }
        return CommandLine.ExitCode.OK;
    }

    private static String describe(JsonNode event) {
        String type = event.path("type").asText();
        JsonNode body = event.path(type.toLowerCase(Locale.ROOT));
        List<String> words = new ArrayList<>(
                List.of(body.path("name").asText(), body.path("state").asText()));
        body.properties().stream()
                .filter(field -> !SHOWN_APART.contains(field.getKey()))
                .forEach(field ->
                        words.add(field.getKey() + "=" + field.getValue().asText()));
        words.removeIf(String::isEmpty);
        String reason = body.has("reason")
                ? (words.isEmpty() ? "" : ": ") + body.path("reason").asText()
                : "";
        return Text.printable(String.format(
                        "%-24s  %-13s  %s%s", event.path("time").asText(), type, String.join(" ", words), reason))
                + "\n";
    }
}
