package dev.glasshive.api.service;

import dev.glasshive.api.service.wire.ModelStatisticsResponse;
import dev.glasshive.common.Text;
import dev.glasshive.common.Timers;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.execution.Workers;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.Hosting;
import dev.glasshive.core.model.catalog.ModelState;
import dev.glasshive.core.model.catalog.ModelStatus;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.model.vmodel.VModel;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import dev.glasshive.worker.triton.wire.ModelConfig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What both protocols offer. No method blocks; each throws, or fails its future with, a {@link Refusal}. */
public final class InferenceService {
    public static final String SERVER_NAME = "glasshive";
    /** On a refused inference request, since several outcomes share a status. */
    public static final String OUTCOME_HEADER = "glasshive-outcome";

    public static final List<String> EXTENSIONS = List.of(
            "binary_tensor_data",
            "classification",
            "model_configuration",
            "model_repository",
            "schedule_policy",
            "statistics");

    private final Catalog catalog;
    private final Registrar registrar;
    private final VModels vmodels;
    private final Calls calls;
    private final Hosting hosting;
    private final Workers workers;
    private final ServerSettings settings;
    private final Executor background;

    public InferenceService(
            Catalog catalog,
            Registrar registrar,
            VModels vmodels,
            Calls calls,
            Hosting hosting,
            Workers workers,
            ServerSettings settings,
            Executor background) {
        this.catalog = catalog;
        this.registrar = registrar;
        this.vmodels = vmodels;
        this.calls = calls;
        this.hosting = hosting;
        this.workers = workers;
        this.settings = settings;
        this.background = background;
    }

    public static String serverVersion() {
        return Objects.requireNonNullElse(
                InferenceService.class.getPackage().getImplementationVersion(), "development");
    }

    public Calls calls() {
        return calls;
    }

    public int maxRequestSize() {
        return settings.maxRequestSize();
    }

    /** Why the server is not ready; empty if it is. */
    public Optional<String> notReady() {
        if (calls.isDraining() || hosting.fleet().isLeaving()) {
            return Optional.of("the server is shutting down");
        }
        Set<String> awaited = registrar.pins().names();
        return awaited.isEmpty()
                ? workers.outage()
                : Optional.of("pinned models have not loaded: " + Text.quoteAll(awaited));
    }

    /** Why a request to the model would be refused; empty if it would not. */
    public Optional<String> modelNotReady(ModelAddress address) {
        ModelVersion model = find(address);
        if (calls.isDraining()) {
            return notReady();
        }
        ModelStatus status = model.status();
        // A client that asks this before each request would otherwise wait for ever.
        model.retryIfDue();
        return status.state().isReady() ? Optional.empty() : Optional.of(status.reason());
    }

    /** Finds a call's model, which it may do before the body has arrived, and accepts the call or refuses it. */
    public ModelVersion route(Call call, ModelAddress address) {
        VModel vmodel = vmodelAt(address);
        ModelVersion model = vmodel == null ? catalog.find(address.name(), address.version()) : vmodel.choose();
        call.attribute(
                vmodel == null ? model.meters().attribution() : model.meters().attribution(vmodel.name()),
                model.source().settings().timeout());
        refuseIfDraining();
        try {
            model.checkReady();
            return model;
        } catch (Refusal refusal) {
            return reroute(call, address, model, refusal);
        }
    }

    /**
     * Hands a call whose body has arrived to the model that it was routed to, or to its successor if that has gone since.
     *
     * @param answering is told which, before the call can end
     */
    public void submit(Call call, ModelAddress address, ModelVersion routed, Consumer<ModelVersion> answering) {
        answering.accept(routed);
        try {
            routed.submit(call);
        } catch (Refusal refusal) {
            submit(call, address, reroute(call, address, routed, refusal), answering);
        }
    }

    /** Loads the model if it is cold. */
    public CompletableFuture<ModelMetadata> metadata(ModelAddress address) {
        ModelVersion model = find(address);
        String name = model.source().name();
        List<String> versions = catalog.entry(name).versions().stream()
                .map(each -> each.source().versionName())
                .toList();
        return signatureOf(model)
                .thenApply(signature -> new ModelMetadata(
                        name,
                        versions,
                        hosting.platform(),
                        signature,
                        model.source().settings().type()));
    }

    /** Loads the model if it is cold. */
    public CompletableFuture<ModelConfig> config(ModelAddress address) {
        ModelVersion model = find(address);
        return signatureOf(model).thenApply(signature -> TritonReplies.config(model.source(), signature));
    }

    /** Of every version, unless one is named; of every model, if the name is empty. A vmodel has those of its active model. */
    public CompletableFuture<ModelStatisticsResponse> statistics(ModelAddress address) {
        if (address.name().isEmpty()) {
            return CompletableFuture.supplyAsync(
                    () -> TritonReplies.statistics(catalog.all(), hosting.timers()), background);
        }
        ModelVersion model = find(address);
        boolean all = address.version().isEmpty() && vmodelAt(address) == null;
        return CompletableFuture.completedFuture(TritonReplies.statistics(
                all ? catalog.entry(model.source().name()).versions() : List.of(model), hosting.timers()));
    }

    /** Whether a model or a vmodel has the name. */
    public boolean knows(String name) {
        return catalog.has(name) || vmodels.lookUp(name) != null;
    }

    public CompletableFuture<List<IndexEntry>> index(boolean readyOnly) {
        return CompletableFuture.supplyAsync(
                () -> {
                    List<IndexEntry> entries = new ArrayList<>();
                    for (ModelVersion model : catalog.all()) {
                        ModelStatus status = model.status();
                        if (!readyOnly || status.state().isReady()) {
                            entries.add(IndexEntry.of(model.source(), status));
                        }
                    }
                    return entries;
                },
                background);
    }

    /** {@code parameters} are the names of those that the caller sent. */
    public CompletableFuture<?> load(String name, Collection<String> parameters) {
        refuseIfDraining();
        for (String parameter : parameters) {
            // Ignoring these would serve another model than the caller has just described.
            if (parameter.equals("config") || parameter.startsWith("file:")) {
                throw Refusal.invalid("the parameter " + Text.quote(parameter)
                        + " is not supported: put the model and its model.yaml in the repository");
            }
        }
        return withinTimeout(registrar.load(name), settings.timeout());
    }

    public CompletableFuture<?> unload(String name) {
        return withinTimeout(registrar.unload(name), settings.timeout());
    }

    private CompletableFuture<Signature> signatureOf(ModelVersion model) {
        return withinTimeout(
                model.signature(), model.source().settings().timeout().orElse(settings.timeout()));
    }

    private ModelVersion reroute(Call call, ModelAddress address, ModelVersion refusing, Refusal refusal) {
        if (refusing.status().state() != ModelState.UNLOADED || find(address) == refusing) {
            throw refusal;
        }
        return route(call, address);
    }

    /** For a vmodel, its active model. */
    private ModelVersion find(ModelAddress address) {
        VModel vmodel = vmodelAt(address);
        return vmodel == null ? catalog.find(address.name(), address.version()) : vmodel.active();
    }

    private @Nullable VModel vmodelAt(ModelAddress address) {
        VModel vmodel = switch (address.kind()) {
            case MODEL -> null;
            case VMODEL -> vmodels.find(address.name());
            case EITHER -> vmodels.lookUp(address.name());
        };
        if (vmodel != null && !address.version().isEmpty()) {
            throw new Refusal(Outcome.NOT_FOUND, Text.quote(address.name()) + " is a vmodel, which has no versions");
        }
        return vmodel;
    }

    private void refuseIfDraining() {
        if (calls.isDraining()) {
            throw Refusal.rejected("the server is shutting down");
        }
    }

    private <T> CompletableFuture<T> withinTimeout(CompletableFuture<T> work, Duration timeout) {
        if (work.isDone()) {
            return work;
        }
        CompletableFuture<T> waited = work.copy();
        String message = "the model is still loading after " + Values.formatDuration(timeout) + "; the load goes on";
        Timers.Alarm alarm = hosting.timers()
                .after(timeout.toNanos(), () -> waited.completeExceptionally(new Refusal(Outcome.DEADLINE, message)));
        return waited.whenComplete((result, failure) -> alarm.cancel());
    }
}
