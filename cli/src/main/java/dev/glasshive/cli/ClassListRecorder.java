package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.TempFolder;
import dev.glasshive.common.Text;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** Serves the demo's models for a moment, on loopback, to see which classes a server, a worker and the clients load. */
final class ClassListRecorder implements AutoCloseable {
    private static final long LONGEST_STEP_SECONDS = 120;
    private static final String LIST_CLASSES = "-XX:DumpLoadedClassList=";
    /**
     * These variables are removed, since the user's settings could make the server join their cluster or push to their
     * collector.
     */
    private static final Pattern SETTINGS = Pattern.compile("(GLASSHIVE|MLSERVER|OTEL|AWS|S3)_.*|.*JAVA.*_OPT(ION)?S");

    private final Path launcher;
    private final DemoRepository repository;

    // These need a lock, since a shutdown hook may call close.
    @GuardedBy("this")
    private final List<Process> started = new ArrayList<>();

    @GuardedBy("this")
    private boolean closed;

    /** Lines for {@code -XX:SharedClassListFile}. */
    record Classes(List<String> byWorker, List<String> byAll) {}

    ClassListRecorder(Path launcher) throws IOException {
        this.launcher = launcher;
        this.repository = DemoRepository.create(DemoRepository.TRAINED.size());
    }

    /**
     * Runs the server and a client, and returns their classes. The runtime's libraries are left in
     * {@code nativeFolder}.
     */
    Classes recordClasses(Path nativeFolder) throws IOException, InterruptedException {
        Path root = repository.root().toAbsolutePath();
        Process server = start(
                "server",
                List.of(
                        launcher.toString(),
                        "serve",
                        repository.folder().toAbsolutePath().toString(),
                        "--http-port=0",
                        "--grpc-port=0",
                        "--ops-port=0",
                        "--state=" + root.resolve("state"),
                        "--native-dir=" + nativeFolder,
                        "--worker-java-opts=" + LIST_CLASSES + root.resolve("worker")));
        BufferedReader output = server.inputReader(UTF_8);
        String rest = awaitAddress(output, "REST");
        String metrics = awaitAddress(output, "metrics");
        for (DemoRepository.Model model : repository.copies()) {
            call(rest + model.path(), model.requests().get(0));
        }
        call(rest + "/v2/health/ready", "");
        call(metrics, "");
        // The first of these replies starts Jackson's mapper, and each loads classes of its own.
        String ops = metrics.replace("/metrics", "");
        String name = repository.copies().get(0).name();
        call(ops + "/api/v1/status", "");
        call(ops + "/api/v1/models/" + name, "");
        call(rest + "/v2/models/" + name, "");
        // The client fetches a ranking.
        Process client = start("client", List.of(launcher.toString(), "top", "--url=" + ops));
        try (SampleBucket bucket = new SampleBucket()) {
            finish(start(
                    "bucket",
                    List.of(
                            launcher.toString(),
                            "check",
                            bucket.url(),
                            "--cache-dir=" + root.resolve("cache"),
                            "--native-dir=" + nativeFolder,
                            "--workers=0")));
        }
        finish(client);
        server.toHandle().destroy();
        finish(server);
        return new Classes(classesOf("worker"), classesOf("server", "worker", "client", "bucket"));
    }

    /** Runs two other programs at once and waits for both. They too get none of the user's settings. */
    void runTogether(List<String> one, List<String> other) throws IOException, InterruptedException {
        for (Process process : List.of(start("one", one), start("other", other))) {
            finish(process);
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        started.forEach(Process::destroyForcibly);
        started.forEach(process -> process.onExit().join());
        repository.close();
    }

    private synchronized Process start(String role, List<String> command) throws IOException {
        if (closed) {
            throw failure("it was stopped");
        }
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(repository.root().toFile())
                .redirectErrorStream(true);
        builder.environment().keySet().removeIf(SETTINGS.asMatchPredicate());
        builder.environment().putAll(SampleBucket.VARIABLES);
        builder.environment().put("TMPDIR", TempFolder.path().toString());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("JAVA_OPTS", "-XX:TieredStopAtLevel=1 " + LIST_CLASSES + role);
        Process process = builder.start();
        started.add(process);
        CompletableFuture.delayedExecutor(LONGEST_STEP_SECONDS, TimeUnit.SECONDS, Runnable::run)
                .execute(process.toHandle()::destroyForcibly);
        return process;
    }

    private static void finish(Process process) throws IOException, InterruptedException {
        String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
        if (process.waitFor() != 0) {
            throw failure(output.substring(Math.max(0, output.length() - 1000)));
        }
    }

    private static String awaitAddress(BufferedReader output, String purpose) throws IOException {
        String last = "the server ended";
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith("  " + purpose + " ")) {
                return line.substring(line.lastIndexOf(' ') + 1);
            }
            last = line;
        }
        throw failure(last);
    }

    private static void call(String url, String body) throws IOException {
        HttpURLConnection call = (HttpURLConnection) URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
        if (!body.isEmpty()) {
            call.setDoOutput(true);
            call.getOutputStream().write(body.getBytes(UTF_8));
        }
        call.getInputStream().transferTo(OutputStream.nullOutputStream());
        call.disconnect();
    }

    private List<String> classesOf(String... roles) throws IOException {
        Set<String> classes = new LinkedHashSet<>();
        for (String role : roles) {
            // Each JVM numbers the classes in its list, but only classes of other class loaders need the numbers.
            Files.readAllLines(repository.root().resolve(role)).stream()
                    .filter(line -> !line.contains(" source: "))
                    .forEach(line -> classes.add(line.replaceFirst(" id: \\d+$", "")));
        }
        return List.copyOf(classes);
    }

    private static IOException failure(String words) {
        return new IOException("nothing is prepared, and Glasshive runs without it: " + Text.printable(words));
    }
}
