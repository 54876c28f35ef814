package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code glasshive rollout}. */
@Command(
        name = "rollout",
        description = "Shows how new versions compare with the old ones, and promotes or aborts them by hand.",
        subcommands = {
            RolloutCommand.ListAll.class,
            RolloutCommand.Get.class,
            RolloutCommand.Promote.class,
            RolloutCommand.Abort.class
        })
final class RolloutCommand {
    private static final String PATH = "/api/v1/rollouts";

    /** What the commands about one rollout share. */
    private abstract static class SingleRolloutCommand implements Callable<Integer> {
        @CommandLine.Mixin
        OpsClient server = new OpsClient();

        @Parameters(index = "0", paramLabel = "NAME", description = "The model or vmodel.")
        String name = "";

        String path() {
            return PATH + "/" + Urls.segment(name);
        }

        int end(String action) throws IOException, InterruptedException {
            return server.show(
                    server.send("POST", path() + "/" + action, new ObjectMapper().createObjectNode()),
                    RolloutCommand::describe);
        }
    }

    @Command(name = "list", description = "Shows the last rollout of each model and vmodel.", sortOptions = false)
    static final class ListAll implements Callable<Integer> {
        @CommandLine.Mixin
        private OpsClient server = new OpsClient();

        @Override
        public Integer call() throws IOException, InterruptedException {
            return server.show(
                    server.get(PATH),
                    reply -> reply.path("rollouts").isEmpty() ? "No rollouts.\n" : summarise(reply.path("rollouts")));
        }
    }

    @Command(name = "get", description = "Shows one rollout's two sides next to each other.", sortOptions = false)
    static final class Get extends SingleRolloutCommand {
        @Override
        public Integer call() throws IOException, InterruptedException {
            return server.show(server.get(path()), RolloutCommand::describe);
        }
    }

    @Command(
            name = "promote",
            description = "Gives the new version all requests now, even if it was rolled back.",
            sortOptions = false)
    static final class Promote extends SingleRolloutCommand {
        @Override
        public Integer call() throws IOException, InterruptedException {
            return end("promote");
        }
    }

    @Command(
            name = "abort",
            description = "Gives the old version all requests again, even after a promotion.",
            sortOptions = false)
    static final class Abort extends SingleRolloutCommand {
        @Override
        public Integer call() throws IOException, InterruptedException {
            return end("abort");
        }
    }

    private static String summarise(Iterable<JsonNode> rollouts) {
        TextTable table = new TextTable("NAME", "STATE", "FROM", "TO", "SHARE", "SINCE");
        StringBuilder reasons = new StringBuilder();
        for (JsonNode rollout : rollouts) {
            String name = rollout.path("name").asText();
            table.add(
                    name,
                    rollout.path("state").asText(),
                    rollout.path("from").asText(),
                    rollout.path("to").asText(),
                    rollout.path("percent").asText() + "%",
                    rollout.path("since").asText());
            reasons.append(Text.printable(name + ": " + rollout.path("reason").asText()))
                    .append('\n');
        }
        return table.toString() + reasons;
    }

    private static String describe(JsonNode rollout) {
        JsonNode comparison = rollout.path("comparison");
        TextTable sides = new TextTable("PHASE", "SIDE", "REQUESTS", "ERRORS", "NOT FINITE", "P50", "P99");
        for (String phase : List.of("shadow", "canary")) {
            for (String side : List.of("from", "to")) {
                JsonNode figures = comparison.path(phase).path(side);
                sides.add(
                        phase,
                        rollout.path(side).asText(),
                        Units.count(figures.path("requests").asLong()),
                        Units.count(figures.path("errors").asLong()),
                        Units.count(figures.path("non_finite_requests").asLong()),
                        seconds(figures, "p50_seconds"),
                        seconds(figures, "p99_seconds"));
            }
        }
        return summarise(List.of(rollout)) + "\n" + sides + answers(comparison);
    }

    private static String answers(JsonNode comparison) {
        if (comparison.path("compared_rows").asLong() == 0) {
            return "";
        }
        String ids = comparison
                .path("differing_ids")
                .valueStream()
                .map(JsonNode::asText)
                .collect(Collectors.joining(", "));
        double most = comparison.path("max_difference").asDouble();
        String sizes = String.format(
                Locale.ROOT,
                " Their numbers differ by %.3g on average, and by %.3g at most.",
                comparison.path("mean_difference").asDouble(),
                most);
        return "\nThe answers disagree on "
                + Units.count(comparison.path("disagreeing_rows").asLong()) + " of "
                + Units.count(comparison.path("compared_rows").asLong(), "row") + " ("
                + Units.percent(comparison.path("disagreement").asDouble()) + ")."
                + (most == 0 ? "" : sizes) + "\n"
                + (ids.isEmpty() ? "" : "Requests that disagree: " + Text.printable(ids) + "\n");
    }

    private static String seconds(JsonNode figures, String field) {
        return figures.has(field) ? Units.seconds(figures.path(field).asDouble()) : "-";
    }
}
