package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The built distribution, as a process. */
public final class Glasshive implements AutoCloseable {
    private static final Path LAUNCHER =
            Path.of("target/glasshive/bin/glasshive").toAbsolutePath();
    private static final List<String> FREE_PORTS = List.of("--http-port", "0", "--grpc-port", "0", "--ops-port", "0");

    private final Program program;

    private Glasshive(Program program) {
        this.program = program;
    }

    public static Program run(Map<String, String> environment, Object... arguments) throws IOException {
        List<Object> command = new ArrayList<>(List.of(LAUNCHER));
        command.addAll(List.of(arguments));
        return new Program(environment, command.toArray());
    }

    /** Runs a command that must end with this status, and returns what it printed. */
    public static String outputOf(int status, Object... arguments) throws IOException {
        try (Program command = run(Map.of(), arguments)) {
            assertThat(command.awaitExit()).as(command::output).isEqualTo(status);
            return command.output();
        }
    }

    /** Starts a command that serves, on free ports, and returns when it has said which. */
    public static Glasshive start(Map<String, String> environment, Object... arguments) throws IOException {
        return startFrom(LAUNCHER, environment, arguments);
    }

    static Glasshive startFrom(Path launcher, Map<String, String> environment, Object... arguments) throws IOException {
        Program program = new Program(
                environment,
                Stream.of(Stream.of(launcher), Stream.of(arguments), FREE_PORTS.stream())
                        .flatMap(words -> words)
                        .toArray());
        try {
            // The addresses are printed at once, and this begins the last of them.
            program.awaitOutput("\n  metrics  http");
        } catch (AssertionError e) {
            program.close();
            throw e;
        }
        return new Glasshive(program);
    }

    public Program program() {
        return program;
    }

    public int port(String purpose) {
        return Integer.parseInt(find(purpose + " +\\S+:(\\d+)"));
    }

    /** The first group of the first match in the output. */
    public String find(String pattern) {
        return Pattern.compile(pattern)
                .matcher(program.output())
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
    }

    public Rest rest() {
        return new Rest(port("REST"));
    }

    public Rest ops() {
        return new Rest(port("metrics"));
    }

    @Override
    public void close() {
        program.close();
    }
}
