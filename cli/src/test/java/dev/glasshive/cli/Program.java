package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A process, with its two output streams together. One that is not installed fails the test. */
public final class Program implements AutoCloseable {
    private final Process process;
    private final Path log = Files.createTempFile(Path.of("target"), "program", ".log");

    public Program(Map<String, String> environment, Object... command) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(
                        Stream.of(command).map(String::valueOf).toList())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        // The JVM would announce its option variables, and a proxy must not get between us and loopback.
        builder.environment()
                .keySet()
                .removeIf(name -> name.matches("GLASSHIVE_.*|AWS_.*|S3_.*|.*JAVA.*_OPT.*|(?i).*_proxy"));
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment()
                .put("XDG_STATE_HOME", Path.of("target/state").toAbsolutePath().toString());
        builder.environment().putAll(environment);
        // No JVM of a test lives long enough to gain from the second compiler.
        builder.environment().merge("JAVA_OPTS", "-XX:TieredStopAtLevel=1", (given, quick) -> quick + " " + given);
        process = builder.start();
    }

    /** Runs a program that must succeed, and returns what it printed. */
    public static String outputOf(byte[] input, Object... command) throws IOException {
        try (Program program = new Program(Map.of(), command)) {
            try (OutputStream in = program.process.getOutputStream()) {
                in.write(input);
            }
            assertThat(program.awaitExit()).as(program::output).isZero();
            return program.output();
        }
    }

    public static String outputOf(Object... command) throws IOException {
        return outputOf(new byte[0], command);
    }

    public String output() {
        try {
            return new String(Files.readAllBytes(log), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public void awaitOutput(String text) {
        Await.until(this::output, output -> output.contains(text) || !process.isAlive());
        assertThat(output()).contains(text);
    }

    public void signal(String name) throws IOException {
        outputOf("sh", "-c", "kill -" + name + " " + process.pid());
    }

    public Stream<ProcessHandle> children() {
        return process.children();
    }

    /** Sends SIGTERM. */
    public void terminate() {
        process.toHandle().destroy();
    }

    public int awaitExit() {
        return process.onExit().orTimeout(120, TimeUnit.SECONDS).join().exitValue();
    }

    @Override
    public void close() {
        process.destroyForcibly();
        awaitExit();
    }
}
