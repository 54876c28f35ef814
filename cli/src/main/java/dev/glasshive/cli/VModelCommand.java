package dev.glasshive.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code glasshive vmodel}. */
@Command(
        name = "vmodel",
        description = "Manages a running server's virtual models: names that stand for a model.",
        subcommands = {
            VModelCommand.SetTarget.class,
            VModelCommand.Get.class,
            VModelCommand.ListAll.class,
            VModelCommand.Delete.class,
            VModelCommand.RollBack.class
        })
final class VModelCommand {
    private static final String PATH = "/api/v1/vmodels";
    private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

    /** What the commands about one vmodel share. */
    private abstract static class SingleVModelCommand implements Callable<Integer> {
        @CommandLine.Mixin
        OpsClient server = new OpsClient();

        @Parameters(index = "0", paramLabel = "NAME", description = "The vmodel.")
        String name = "";

        String path() {
            return PATH + "/" + Urls.segment(name);
        }

        int show(JsonNode vmodel) {
            return server.show(vmodel, one -> describe(List.of(one)));
        }
    }

    /** A command that changes one vmodel. */
    private abstract static class Change extends SingleVModelCommand {
        @Option(
                names = "--expected-target",
                paramLabel = "MODEL",
                description = "Changes nothing unless this is the target now; '' for a vmodel that must not exist.")
        private @Nullable String expectedTarget;

        @Option(names = "--expected-version", paramLabel = "N", description = "The same for the target's version.")
        private @Nullable String expectedVersion;

        ObjectNode body() {
            return new ObjectMapper()
                    .createObjectNode()
                    .put("expected_target", expectedTarget)
                    .put("expected_version", expectedVersion);
        }
    }

    /** A change that starts a transition. */
    private abstract static class Transition extends Change {
        @Option(
                names = "--wait",
                paramLabel = "DURATION",
                description = "How long to wait for the target to load; 0 does not. Default: 10m")
        private String wait = "10m";

        /**
         * Starts a transition and waits for it. The exit status is 0 if the target ends up serving, or {@code --wait}
         * is 0.
         */
        int begin(String method, String path, ObjectNode body) throws IOException, InterruptedException {
            Duration timeout = Values.named("--wait", wait, Values::duration);
            long start = System.nanoTime();
            JsonNode asked = server.send(method, path, body);
            JsonNode now = asked;
            while (isLoading(now) && System.nanoTime() - start < timeout.toNanos()) {
                LockSupport.parkNanos(POLL_INTERVAL.toNanos());
                now = server.get(path());
            }
            show(now);
            if (!model(now, "target").equals(model(asked, "target"))) {
                throw new IOException("the target has been changed by somebody else meanwhile");
            }
            if (isLoading(now) && !timeout.isZero()) {
                throw new IOException(
                        "the target is still loading after " + wait + " (--wait); the transition goes on");
            }
            return now.path("state").asText().equals("TRANSITION_FAILED")
                    ? CommandLine.ExitCode.SOFTWARE
                    : CommandLine.ExitCode.OK;
        }

        private static boolean isLoading(JsonNode vmodel) {
            return vmodel.path("state").asText().equals("TRANSITIONING")
                    && !vmodel.path("splitting").asBoolean();
        }
    }

    @Command(
            name = "set",
            description = "Makes a vmodel, or moves it to another model once that has loaded.",
            sortOptions = false)
    static final class SetTarget extends Transition {
        @Parameters(index = "1", paramLabel = "MODEL", description = "Its target.")
        private String target = "";

        @Option(names = "--target-version", paramLabel = "N", description = "Default: whichever is the model's default")
        private @Nullable String version;

        @Option(
                names = "--canary",
                paramLabel = "PERCENT",
                description = "Gives the target only this share, until it is set again without.")
        private @Nullable Integer canary;

        @Option(
                names = "--shadow",
                paramLabel = "PERCENT",
                description = "Copies this share of the requests to the target, and compares the answers.")
        private @Nullable Integer shadow;

        @Option(
                names = "--rollout",
                description = "Shadows the target, gives it growing shares, and promotes it or rolls back.")
        private boolean rollout;

        @Option(
                names = "--rollout-setting",
                paramLabel = "KEY=VALUE",
                description = "One of model.yaml's keys under rollout, such as steps=10,50. Implies --rollout.")
        private Map<String, String> plan = new LinkedHashMap<>();

        @Override
        public Integer call() throws IOException, InterruptedException {
            ObjectNode body = body().put("target", target)
                    .put("version", version)
                    .put("canary_percent", canary)
                    .put("shadow_percent", shadow);
            if (rollout || !plan.isEmpty()) {
                plan.forEach(body.putObject("rollout")::put);
            }
            return begin("PUT", path(), body);
        }
    }

    @Command(
            name = "rollback",
            description = "Gives up a transition, or else goes back to the model before.",
            sortOptions = false)
    static final class RollBack extends Transition {
        @Override
        public Integer call() throws IOException, InterruptedException {
            return begin("POST", path() + "/rollback", body());
        }
    }

    @Command(name = "get", description = "Shows one vmodel.", sortOptions = false)
    static final class Get extends SingleVModelCommand {
        @Override
        public Integer call() throws IOException, InterruptedException {
            return show(server.get(path()));
        }
    }

    @Command(name = "delete", description = "Deletes a vmodel, and leaves its models as they are.", sortOptions = false)
    static final class Delete extends Change {
        @Override
        public Integer call() throws IOException, InterruptedException {
            return server.show(server.send("DELETE", path(), body()), last -> "Deleted " + Text.quote(name) + ".\n");
        }
    }

    @Command(name = "list", description = "Shows all vmodels.", sortOptions = false)
    static final class ListAll implements Callable<Integer> {
        @CommandLine.Mixin
        private OpsClient server = new OpsClient();

        @Override
        public Integer call() throws IOException, InterruptedException {
            return server.show(
                    server.get(PATH),
                    reply -> reply.path("vmodels").isEmpty() ? "No vmodels.\n" : describe(reply.path("vmodels")));
        }
    }

    private static String describe(Iterable<JsonNode> vmodels) {
        TextTable table = new TextTable("NAME", "STATE", "ACTIVE", "TARGET", "CANARY", "PREVIOUS");
        StringBuilder reasons = new StringBuilder();
        for (JsonNode vmodel : vmodels) {
            table.add(
                    vmodel.path("name").asText(),
                    vmodel.path("state").asText(),
                    model(vmodel, "active"),
                    model(vmodel, "target"),
                    shareOf(vmodel),
                    model(vmodel, "previous"));
            if (vmodel.has("reason")) {
                reasons.append(Text.printable(vmodel.path("name").asText() + ": "
                                + vmodel.path("reason").asText()))
                        .append('\n');
            }
        }
        return table.toString() + reasons;
    }

    private static String shareOf(JsonNode vmodel) {
        if (vmodel.has("shadow_percent")) {
            return vmodel.has("rollout")
                    ? "rollout"
                    : "shadow " + vmodel.path("shadow_percent").asText() + "%";
        }
        return vmodel.has("canary_percent")
                ? vmodel.path("canary_percent").asText() + "%"
                        + (vmodel.path("splitting").asBoolean() ? "" : ", not yet")
                : "-";
    }

    private static String model(JsonNode vmodel, String role) {
        return vmodel.path(role).asText("-")
                + (vmodel.has(role + "_version")
                        ? "/" + vmodel.path(role + "_version").asText()
                        : "");
    }
}
