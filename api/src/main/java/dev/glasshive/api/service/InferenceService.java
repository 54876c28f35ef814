package dev.glasshive.api.service;

import dev.glasshive.api.service.wire.ModelStatisticsResponse;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.model.routing.ModelRouter;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.triton.wire.ModelConfig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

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
    private final ModelRouter router;
    private final Registrar registrar;
    private final Calls calls;
    private final Supplier<Optional<String>> notReady;
    private final Function<ModelSource, String> platforms;
    private final ServerSettings settings;
    private final Timers timers;
    private final Executor background;

    /** {@code notReady} says why the server is not ready, and {@code platforms} what the metadata calls a model's runtime. */
    public InferenceService(
            Catalog catalog,
            ModelRouter router,
            Registrar registrar,
            Calls calls,
            Supplier<Optional<String>> notReady,
            Function<ModelSource, String> platforms,
            ServerSettings settings,
            Timers timers,
            Executor background) {
        this.catalog = catalog;
        this.router = router;
        this.registrar = registrar;
        this.calls = calls;
        this.notReady = notReady;
        this.platforms = platforms;
        this.settings = settings;
        this.timers = timers;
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
        return notReady.get();
    }

    /** Why a request to the model would be refused; empty if it would not. */
    public Optional<String> modelNotReady(ModelAddress address) {
        ModelVersion model = router.find(address);
        if (calls.isDraining()) {
            return notReady();
        }
        ModelStatus status = model.status();
        // A client that asks this before each request would otherwise wait for ever.
        model.retryIfDue();
        return status.state().isReady() ? Optional.empty() : Optional.of(status.reason());
    }

    public ModelRouter router() {
        return router;
    }

    /** Loads the model if it is cold. */
    public CompletableFuture<ModelMetadata> metadata(ModelAddress address) {
        ModelVersion model = router.find(address);
        String name = model.source().name();
        List<String> versions = catalog.entry(name).versions().stream()
                .map(each -> each.source().versionName())
                .toList();
        return signatureOf(model)
                .thenApply(signature -> new ModelMetadata(
                        name,
                        versions,
                        platforms.apply(model.source()),
                        signature,
                        model.source().settings().type()));
    }

    /** Loads the model if it is cold. */
    public CompletableFuture<ModelConfig> config(ModelAddress address) {
        ModelVersion model = router.find(address);
        return signatureOf(model).thenApply(signature -> TritonReplies.config(model.source(), signature));
    }

    /** Of every version, unless one is named; of every model, if the name is empty. A vmodel has those of its active model. */
    public CompletableFuture<ModelStatisticsResponse> statistics(ModelAddress address) {
        if (address.name().isEmpty()) {
            return CompletableFuture.supplyAsync(() -> TritonReplies.statistics(catalog.all(), timers), background);
        }
        return CompletableFuture.completedFuture(TritonReplies.statistics(router.findAll(address), timers));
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
        if (calls.isDraining()) {
            throw Refusal.rejected("the server is shutting down");
        }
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

    private <T> CompletableFuture<T> withinTimeout(CompletableFuture<T> work, Duration timeout) {
        if (work.isDone()) {
            return work;
        }
        CompletableFuture<T> waited = work.copy();
        String message = "the model is still loading after " + Values.formatDuration(timeout) + "; the load goes on";
        Timers.Alarm alarm = timers.after(
                timeout.toNanos(), () -> waited.completeExceptionally(new Refusal(Outcome.DEADLINE, message)));
        return waited.whenComplete((result, failure) -> alarm.cancel());
    }
}
