package dev.glasshive.api.service;

import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.api.security.Caller;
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
import dev.glasshive.core.request.Call;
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
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * What both protocols offer. No method blocks; each throws, or fails its future with, a {@link Refusal}.
 *
 * @param whyNotReady says why the server is not ready
 * @param platforms gives the name that the metadata has for a model's runtime
 */
public record InferenceService(
        Catalog catalog,
        ModelRouter router,
        Registrar registrar,
        Calls calls,
        AccessPolicy access,
        Supplier<Optional<String>> whyNotReady,
        Function<ModelSource, String> platforms,
        ServerSettings settings,
        Timers timers,
        Executor background) {
    public static final String SERVER_NAME = "glasshive";
    /** The header that names a refused inference request's outcome, since several outcomes share a status. */
    public static final String OUTCOME_HEADER = "glasshive-outcome";

    public static final List<String> EXTENSIONS = List.of(
            "binary_tensor_data",
            "classification",
            "model_configuration",
            "model_repository",
            "schedule_policy",
            "statistics");

    public static String serverVersion() {
        return Objects.requireNonNullElse(
                InferenceService.class.getPackage().getImplementationVersion(), "development");
    }

    public int maxRequestSize() {
        return settings.maxRequestSize();
    }

    public boolean grpcRawOutputs() {
        return settings.connections().grpcRawOutputs();
    }

    /** Returns why the server is not ready, or empty if it is. */
    public Optional<String> notReady() {
        return whyNotReady.get();
    }

    /** As {@link #notReady}, for a probe, which has no key and so must not learn the names of models. */
    public Optional<String> notReadyForAnyone() {
        return notReady()
                .map(why -> access.hasCallers() ? "the server is not ready; `glasshive status` says why" : why);
    }

    /**
     * Admits an inference request and chooses its version. The caller is checked first, so that a request which it may
     * not send is neither counted under the model nor against the model's rate.
     */
    public ModelVersion route(Call call, Caller caller, ModelAddress address) {
        caller.admit(address.name());
        return router.route(call, address);
    }

    /** Returns why a request to the model would be refused, or empty if it would not. */
    public Optional<String> modelNotReady(Caller caller, ModelAddress address) {
        caller.checkMayUse(address.name());
        ModelVersion model = router.find(address);
        if (calls.isDraining()) {
            return notReady();
        }
        ModelStatus status = model.status();
        // A failed load is retried here too, or a client that asks this before each request would wait for ever.
        model.retryIfDue();
        return status.state().isReady() ? Optional.empty() : Optional.of(status.reason());
    }

    /** Loads the model if it is cold. */
    public CompletableFuture<ModelMetadata> metadata(Caller caller, ModelAddress address) {
        caller.checkMayUse(address.name());
        ModelVersion model = router.find(address);
        String name = model.source().name();
        List<String> versions = catalog.entry(name).versions().stream()
                .map(each -> each.source().versionName())
                .toList();
        return describe(
                address,
                model,
                (source, signature) -> new ModelMetadata(
                        name,
                        versions,
                        platforms.apply(source),
                        signature,
                        source.settings().type()));
    }

    /** Loads the model if it is cold. */
    public CompletableFuture<ModelConfig> config(Caller caller, ModelAddress address) {
        caller.checkMayUse(address.name());
        return describe(address, router.find(address), ConfigCompletion::of);
    }

    /**
     * Returns the statistics of every version unless one is named, and of all the caller's models if the name is empty. A vmodel
     * has those of its active model.
     */
    public CompletableFuture<ModelStatisticsResponse> statistics(Caller caller, ModelAddress address) {
        if (address.name().isEmpty()) {
            return CompletableFuture.supplyAsync(() -> TritonStatistics.of(visibleTo(caller), timers), background);
        }
        caller.checkMayUse(address.name());
        return CompletableFuture.completedFuture(TritonStatistics.of(router.findAll(address), timers));
    }

    public CompletableFuture<List<IndexEntry>> index(Caller caller, boolean readyOnly) {
        return CompletableFuture.supplyAsync(
                () -> {
                    List<IndexEntry> entries = new ArrayList<>();
                    for (ModelVersion model : visibleTo(caller)) {
                        ModelStatus status = model.status();
                        if (!readyOnly || status.state().isReady()) {
                            entries.add(IndexEntry.of(model.source(), status));
                        }
                    }
                    return entries;
                },
                background);
    }

    /** Loads a model. {@code parameters} holds the names of the parameters that the caller sent. */
    public CompletableFuture<?> load(String name, Collection<String> parameters) {
        access.checkCallersCannotChange();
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
        access.checkCallersCannotChange();
        return withinTimeout(registrar.unload(name), settings.timeout());
    }

    private List<ModelVersion> visibleTo(Caller caller) {
        return catalog.all().stream()
                .filter(version -> caller.mayUse(version.key().name()))
                .toList();
    }

    private <T> CompletableFuture<T> describe(
            ModelAddress address, ModelVersion model, BiFunction<ModelSource, Signature, T> description) {
        return withinTimeout(
                router.describe(address, (version, signature) -> description.apply(version.source(), signature)),
                model.source().settings().timeout().orElse(settings.timeout()));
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
