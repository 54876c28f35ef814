package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.Units;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** {@code glasshive list}. */
@Command(name = "list", description = "Lists every model with its versions, runtime, size, state and last use.")
final class ListCommand implements Callable<Integer> {
    @CommandLine.Mixin
    private OpsClient client = new OpsClient();

    @Override
    public Integer call() throws IOException, InterruptedException {
        return client.show(client.get("/api/v1/catalog"), ListCommand::format);
    }

    private static String format(JsonNode reply) {
        TextTable table = new TextTable("MODEL", "VERSION", "RUNTIME", "SIZE", "STATE", "LAST USED");
        for (JsonNode model : reply.path("models")) {
            for (JsonNode version : model.path("versions")) {
                boolean isDefault = version.path("version").equals(model.path("default_version"));
                table.add(
                        model.path("name").asText(),
                        version.path("version").asText()
                                + (isDefault && model.path("versions").size() > 1 ? " (default)" : ""),
                        version.path("runtime").asText(),
                        Units.bytes(version.path("size_bytes").asDouble()),
                        version.path("state").asText(),
                        isDefault ? model.path("last_used").asText("-") : "");
            }
        }
        return (reply.path("models").isEmpty() ? "There are no models.\n" : table) + OpsClient.missingNodes(reply);
    }
}
