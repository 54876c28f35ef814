package dev.glasshive.server;

import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.EffectRunner;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelRegistrations;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.catalog.RepositoryWatch;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.model.pipeline.Pipelines;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.model.push.Pushes;
import dev.glasshive.core.model.push.TrialLoad;
import dev.glasshive.core.model.rollout.RolloutTable;
import dev.glasshive.core.model.rollout.Rollouts;
import dev.glasshive.core.model.routing.ModelRouter;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.tenant.FrameworkMetrics;
import dev.glasshive.core.tenant.FrameworkRelay;
import dev.glasshive.core.tenant.FrameworkResources;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.time.Timers;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.ExecutorService;

/** The parts of a server that know which models, vmodels and frameworks there are, with the threads and the store that they share. */
final class ModelServices implements AutoCloseable {

    final Catalog catalog;
    final Repository repository;
    final Registrar registrar;
    final RepositoryWatch watch;
    final VModels vmodels;
    final Rollouts rollouts;
    final ModelRouter router;
    final ModelRegistrations registrations;
    final Frameworks frameworks;

    /** Empty unless the server may write into the repository. */
    final Optional<Pushes> pushes;

    private final Store store;
    private final EffectRunner effects;
    private final Pipelines pipelines;

    /** Reads the repository. Its backlog is one scan, and one step for each model that is being changed. */
    private final ExecutorService repositoryThreads = Threads.pool("repository", 2);
    /** A thread of its own, so that vmodels can be changed while the repository hangs. Its backlog is one step for each vmodel. */
    private final ExecutorService vmodelThread = Threads.pool("vmodels", 1);

    /** Its backlog is a step for each open connection. */
    private final ExecutorService frameworkThread = Threads.pool("frameworks", 1);

    ModelServices(
            ServerSettings settings,
            Catalog catalog,
            ModelEntry.Factory entries,
            ServerState state,
            FrameworkRelay relay,
            RolloutTable rolloutTable,
            Placement placement,
            Rollouts.Parts parts) {
        EventBus events = parts.events();
        this.catalog = catalog;
        this.store = state.store();
        VModelReferences references = state.references();
        Timers timers = entries.timers();
        vmodels = new VModels(
                catalog,
                references,
                store,
                events,
                entries.telemetry().vmodelHistories(),
                entries.cluster().isCluster(),
                timers,
                vmodelThread);
        rollouts = new Rollouts(rolloutTable, catalog, vmodels, parts, vmodelThread);
        router = new ModelRouter(catalog, vmodels, rollouts, parts.calls(), parts.files());
        effects = entries.effects();
        pipelines = new Pipelines(router, timers, parts.calls().codecs());
        repository = new Repository(
                parts.files(),
                settings.residency().modelDefaults(),
                settings.residency().modelName());
        registrar = new Registrar(catalog, repository, entries, references, store, repositoryThreads);
        watch = new RepositoryWatch(
                registrar, repository, catalog, settings.residency().pollInterval(), timers, repositoryThreads);
        registrations = new ModelRegistrations(
                registrar,
                catalog,
                repository,
                references,
                events,
                settings.frameworks().quotas(),
                store);
        pushes = settings.residency().maxPushBytes().isPresent()
                ? Optional.of(new Pushes(
                        settings.residency(),
                        catalog,
                        references,
                        repository,
                        registrar,
                        new TrialLoad(placement, pipelines, timers)))
                : Optional.empty();
        Telemetry telemetry = entries.telemetry();
        parts.files().exportMetrics(telemetry.registry());
        telemetry.models().watchCache(catalog::countFailed, catalog::oldestUseNanos);
        telemetry.models().watchRepository(() -> watch.fault().isEmpty());
        frameworks = new Frameworks(
                events, resources(), new FrameworkMetrics(telemetry.registry()), store, relay, timers, frameworkThread);
    }

    FrameworkResources resources() {
        return new FrameworkResources(catalog, registrations, vmodels);
    }

    void open() throws IOException {
        watch.open();
        frameworks.start();
        vmodels.start(registrar);
        rollouts.start();
        store.follow();
        effects.loadPipelinesWith(pipelines);
    }

    @Override
    public void close() {
        watch.close();
        pushes.ifPresent(Pushes::close);
        rollouts.close();
        frameworkThread.shutdown();
        repositoryThreads.shutdown();
        vmodelThread.shutdown();
        catalog.close();
    }
}
