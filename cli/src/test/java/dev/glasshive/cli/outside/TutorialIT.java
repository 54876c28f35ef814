package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The tutorial's commands, as they are printed. One that shows an output is repeated until it gives that output. */
class TutorialIT {
    private static final String SERVE = "glasshive serve models\n";

    @TempDir
    Path folder;

    @Test
    void everyStepGivesTheOutputThatItShows() throws IOException {
        int http = EtcdServer.freePort();
        int ops = EtcdServer.freePort();
        String tutorial =
                Files.readString(Path.of("../docs/tutorial.md")).replace("localhost:8080", "127.0.0.1:" + http);
        Manual.writeFiles(tutorial, folder);
        String prelude = "set -e; cd '%s'; glasshive() { '%s' \"$@\" --url http://127.0.0.1:%d; }\n"
                .formatted(folder, Path.of("target/glasshive/bin/glasshive").toAbsolutePath(), ops);
        List<MatchResult> steps = Pattern.compile("```sh\n([^`]*)```(?:\\s*```text\n([^`]*)```)?")
                .matcher(tutorial)
                .results()
                .toList();
        assertThat(steps.get(1).group(1)).isEqualTo(SERVE);

        Program.outputOf("sh", "-c", prelude + steps.get(0).group(1));
        try (Program server = Glasshive.run(
                Map.of(),
                "serve",
                folder.resolve("models"),
                "--http-port",
                http,
                "--ops-port",
                ops,
                "--grpc-port",
                0,
                "--state",
                folder.resolve("state"))) {
            server.awaitOutput("Glasshive serves");
            for (MatchResult step : steps.subList(2, steps.size())) {
                List<String> shown = Stream.of(
                                Objects.requireNonNullElse(step.group(2), "").split("\\.\\.\\.|\n"))
                        .map(String::strip)
                        .toList();
                Await.until(
                        () -> Program.outputOf("sh", "-c", prelude + "(" + step.group(1) + ") 2>&1 || echo failed"),
                        output -> !output.endsWith("failed\n") && shown.stream().allMatch(output::contains));
            }
        }
    }
}
