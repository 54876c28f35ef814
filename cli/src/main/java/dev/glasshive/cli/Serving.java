package dev.glasshive.cli;

import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.repository.format.ModelFileType;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.forest.ForestRuntime;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.onnx.OnnxModelRuntime;
import dev.glasshive.python.PythonRuntime;
import dev.glasshive.server.GlasshiveServer;
import dev.glasshive.worker.host.Runtimes;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Model.CommandSpec;

/** The server of this process, with the real clock and runtimes. */
record Serving(GlasshiveServer server, SystemTimers timers, ServerSettings settings, RepositorySource files)
        implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Serving.class);

    static Serving start(String repository, CommandSpec command, Map<String, String> environment)
            throws ModelException {
        Map<String, String> flags = SettingFlags.given(command);
        Consumer<String> warnings = notice -> LOG.warn("{}", notice);
        RepositorySource files = RepositoryChoice.open(repository, flags, environment, warnings);
        ServerSettings settings = SettingSources.resolve(files, flags, environment, warnings);
        TempFolderChoice.apply(settings, files, flags, environment, warnings);
        long heap = Runtime.getRuntime().maxMemory();
        if (settings.maxBuffered() > heap / 3) {
            LOG.warn(
                    "--max-buffered is more than a third of the JVM's heap of {}m; lower it, or raise -Xmx in JAVA_OPTS",
                    heap >> 20);
        }
        // Only now, since the timers start Netty, which would create a temporary folder that is missing.
        SystemTimers timers = new SystemTimers();
        return new Serving(GlasshiveServer.start(settings, files, runtimes(settings), timers), timers, settings, files);
    }

    /** Every runtime that a model can have, under the name that {@link ModelFileType} gives it. */
    static Runtimes runtimes(ServerSettings settings) {
        Map<String, ModelRuntime> byName =
                new HashMap<>(Map.of(Runtimes.ONNX, new OnnxModelRuntime(), Runtimes.FOREST, new ForestRuntime()));
        if (settings.workers().python().isPresent()) {
            byName.put(Runtimes.PYTHON, new PythonRuntime());
        }
        return Runtimes.of(byName);
    }

    String restUrl() {
        return url(server.ports().http());
    }

    String opsUrl() {
        return url(server.ports().ops());
    }

    /** Returns when the accepted requests have ended. */
    void drain() {
        CompletableFuture<?> drained = server.drain();
        LOG.info("stopping: no longer ready, and finishing the accepted requests");
        drained.join();
    }

    @Override
    public void close() {
        server.close();
        files.close();
        timers.close();
    }

    Optional<String> adminToken() {
        return settings.access().adminTokenFile().map(AccessPolicy::readToken);
    }

    /** Prints the server's addresses on standard output. */
    void announce() {
        String repository = files.location();
        int models = server.modelCount();
        if (models == 0) {
            LOG.warn("{} has no " + ModelFileType.LAYOUTS, repository);
        }
        System.out.print(String.join(
                "\n",
                "Glasshive serves " + models + (models == 1 ? " model" : " models") + " from "
                        + Text.printable(repository),
                "  REST     " + restUrl(),
                "  gRPC     " + address(server.ports().grpc()),
                "  page     " + opsUrl() + "/",
                "  metrics  " + opsUrl() + "/metrics",
                server.describeScrapeRoom() + "\n"));
    }

    private String url(int port) {
        return (settings.access().tlsCert().isPresent() ? "https://" : "http://") + address(port);
    }

    /** The address of a port, as a client on this machine would write it. */
    private String address(int port) {
        String reachable = switch (settings.host()) {
            case "0.0.0.0" -> "127.0.0.1";
            case "::", "[::]" -> "::1";
            default -> settings.host();
        };
        return (reachable.contains(":") && !reachable.startsWith("[") ? "[" + reachable + "]" : reachable) + ":" + port;
    }
}
