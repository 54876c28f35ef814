package dev.glasshive.server;

import dev.glasshive.api.security.Caller;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.ModelException;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.Runtimes;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Loads each model of a repository as a server would, one at a time and with no port open. */
public final class RepositoryCheck implements AutoCloseable {
    private final GlasshiveServer server;
    private final Set<String> members;

    /**
     * What has become of one version.
     *
     * @param runtime the one that has loaded it; empty if it is not served
     * @param problem why it is not served, with the remedy
     * @param ignored a sentence for each setting that has no effect
     * @param warnings the runtime's
     */
    public record Finding(
            String model,
            String version,
            Optional<String> runtime,
            Optional<String> problem,
            List<String> ignored,
            List<String> warnings) {}

    /** The state in the settings should be an empty one, to be thrown away. */
    public RepositoryCheck(ServerSettings settings, RepositorySource files, Runtimes runtimes, Timers timers)
            throws ModelException {
        server = GlasshiveServer.startUnreachable(settings, files, runtimes, timers);
        members = server.models.catalog.all().stream()
                .flatMap(version -> version.source().settings().pipeline().stream())
                .flatMap(graph -> graph.steps().stream())
                .map(PipelineGraph.Step::model)
                .collect(Collectors.toSet());
    }

    public List<String> models() {
        return server.models.catalog.entries().stream()
                .map(ModelEntry::name)
                .sorted()
                .toList();
    }

    /** The warnings about files in the repository that are not used. */
    public List<String> notices() {
        return server.models.repository.warnings();
    }

    /** The model files in the repository that a server would not even list. */
    public List<Finding> unlisted() {
        return server.models.repository.unserved().stream()
                .map(file -> new Finding(
                        file.model(),
                        file.version(),
                        Optional.empty(),
                        Optional.of(file.problem()),
                        List.of(),
                        List.of()))
                .toList();
    }

    /** Waits until each version has loaded or failed, or its timeout has passed. */
    public List<Finding> examine(String model) {
        ModelEntry entry = server.models.catalog.entry(model);
        List<Finding> findings = entry.versions().stream().map(this::examine).toList();
        // A pinned model keeps its room, as it would in a server, and an unloaded member would fail its pipelines.
        if (!entry.defaultVersion().source().settings().pinned() && !members.contains(model)) {
            server.service.unload(model).exceptionally(failure -> null).join();
        }
        return findings;
    }

    @Override
    public void close() {
        server.close();
    }

    private Finding examine(ModelVersion version) {
        ModelSource source = version.source();
        Optional<String> problem = server.service
                .metadata(Caller.ANYONE, new ModelAddress(source.name(), source.versionName(), ModelAddress.Kind.MODEL))
                .handle((loaded, failure) -> Optional.ofNullable(failure)
                        .map(cause -> Refusal.of(cause).getMessage()))
                .join();
        return new Finding(
                source.name(),
                source.versionName(),
                problem.isEmpty() ? Optional.of(version.runtime()) : Optional.empty(),
                problem,
                source.settings().ignored(),
                version.warnings());
    }
}
