package dev.glasshive.core.model.routing;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.rollout.Rollouts;
import dev.glasshive.core.model.vmodel.VModel;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides which version answers a request: it resolves vmodels, splits a canary's or a rollout's traffic, and finds a successor for a
 * version that has gone or cannot load. Every request passes here. No method blocks; each may throw a {@link Refusal}.
 */
public final class ModelRouter {
    private final Catalog catalog;
    private final VModels vmodels;
    private final Rollouts rollouts;
    private final Calls calls;
    private final RepositorySource files;

    public ModelRouter(Catalog catalog, VModels vmodels, Rollouts rollouts, Calls calls, RepositorySource files) {
        this.files = files;
        this.catalog = catalog;
        this.vmodels = vmodels;
        this.rollouts = rollouts;
        this.calls = calls;
    }

    /** Chooses a call's version, which it may do before the body has arrived, and accepts the call or refuses it. */
    public ModelVersion route(Call call, ModelAddress address) {
        ModelVersion version = choose(call, address);
        version.admitAtRate();
        return version;
    }

    /**
     * Hands a call whose body has arrived to the version that was chosen for it, or to its successor if that goes
     * before the call has reached its queue.
     *
     * @param answering is told which version that is, before the call can end
     */
    public void submit(Call call, ModelAddress address, ModelVersion routed, Consumer<ModelVersion> answering) {
        answering.accept(routed);
        Consumer<Refusal> trySuccessor =
                refusal -> submit(call, address, reroute(call, address, routed, refusal), answering);
        try {
            routed.submit(call, trySuccessor);
        } catch (Refusal refusal) {
            trySuccessor.accept(refusal);
        }
    }

    /** The version that the address stands for; for a vmodel, its active model. */
    public ModelVersion find(ModelAddress address) {
        VModel vmodel = vmodelAt(address);
        return vmodel == null ? catalog.find(address.name(), address.version()) : vmodel.active();
    }

    /**
     * Describes the version that the address stands for, once it has loaded. If it fails to load and an older one becomes
     * the default, that one is described.
     */
    public <T> CompletableFuture<T> describe(ModelAddress address, BiFunction<ModelVersion, Signature, T> description) {
        ModelVersion model = find(address);
        return model.signature()
                .thenApply(signature -> description.apply(model, signature))
                .exceptionallyCompose(failure -> {
                    ModelVersion successor = find(address);
                    return successor != model && successor.status().state().isReady()
                            ? describe(address, description)
                            : CompletableFuture.failedFuture(failure);
                });
    }

    /** Every version that the address covers: all of a model's, unless it names one or a vmodel. */
    public List<ModelVersion> findAll(ModelAddress address) {
        ModelVersion version = find(address);
        return address.version().isEmpty() && vmodelAt(address) == null
                ? catalog.entry(version.key().name()).versions()
                : List.of(version);
    }

    /** Whether a model or a vmodel has the name. */
    public boolean knows(String name) {
        return catalog.has(name) || vmodels.lookUp(name) != null;
    }

    private ModelVersion choose(Call call, ModelAddress address) {
        VModel vmodel;
        ModelVersion version;
        try {
            vmodel = vmodelAt(address);
            version = vmodel == null ? catalog.find(address.name(), address.version()) : vmodel.choose();
        } catch (Refusal notFound) {
            Optional<String> fault = knows(address.name()) ? Optional.empty() : files.faultHiding(address.name());
            if (fault.isPresent()) {
                throw new Refusal(
                        Outcome.LOAD_FAILED,
                        "it is not known whether there is a model " + Text.quote(address.name()) + ", because "
                                + fault.get());
            }
            calls.noteUnknown(call, address.name(), address.version());
            throw notFound;
        }
        if (vmodel != null && new ClusterVersionView(version).hasNodeBeenPaused()) {
            throw Refusal.rejected("this node has stood still for seconds, so the vmodel may have changed; try again");
        }
        call.forgetObservers();
        if (vmodel != null) {
            version = rollouts.split(call, vmodel, version);
        }
        boolean wantsDefault = vmodel == null ? address.version().isEmpty() : !vmodel.namesVersion(version);
        if (wantsDefault) {
            version.retryPassedOver();
            version = rollouts.split(call, version);
        }
        call.attribute(
                vmodel == null
                        ? version.meters().attribution()
                        : version.meters().attribution(vmodel.name()),
                version.source().settings().timeout());
        // The steps of an accepted request still run.
        if (calls.isDraining() && !call.isStep()) {
            throw Refusal.rejected("the server is shutting down");
        }
        if (wantsDefault) {
            rollouts.checkNotBarred(version);
        }
        try {
            version.checkReady();
            return version;
        } catch (Refusal refusal) {
            return reroute(call, address, version, refusal);
        }
    }

    /** A call is counted against one rate, so a successor does not count it again. */
    private ModelVersion reroute(Call call, ModelAddress address, ModelVersion refusing, Refusal refusal) {
        if (refusing.status().state().isReady() || find(address) == refusing) {
            throw refusal;
        }
        return choose(call, address);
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
}
