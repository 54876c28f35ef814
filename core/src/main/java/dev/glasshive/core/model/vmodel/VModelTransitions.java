package dev.glasshive.core.model.vmodel;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.time.Timers;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes each revision of a vmodel to its target, and tries again until it is there or a later revision has come. */
final class VModelTransitions {
    private static final Logger LOG = LoggerFactory.getLogger(VModels.class);
    /** The time between checks of a target that has failed. The target's own back-off decides when it loads again. */
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final VModels vmodels;
    private final Catalog catalog;
    private final VModelReferences references;
    private final Store store;
    private final Timers timers;
    private final Executor thread;

    VModelTransitions(
            VModels vmodels,
            Catalog catalog,
            VModelReferences references,
            Store store,
            Timers timers,
            Executor thread) {
        this.vmodels = vmodels;
        this.catalog = catalog;
        this.references = references;
        this.store = store;
        this.timers = timers;
        this.thread = thread;
    }

    /** Scans for files that another node has seen before this one, and then continues the transition. */
    void discover(VModel vmodel, Registrar modelRegistrar) {
        VModelDefinition definition = vmodel.definition();
        CompletableFuture.allOf(Stream.of(definition.active(), definition.target())
                        .map(model -> modelRegistrar.discover(model.key()))
                        .toArray(CompletableFuture<?>[]::new))
                .whenCompleteAsync(
                        (found, failure) -> {
                            if (vmodels.isCurrent(vmodel)) {
                                vmodels.announce(vmodel);
                                advance(vmodel);
                            }
                        },
                        thread);
    }

    /** Loads the target, and then lets it have its requests. */
    void advance(VModel vmodel) {
        if (vmodel.definition().isSettled() || !vmodels.isCurrent(vmodel)) {
            return;
        }
        CompletableFuture.completedFuture(vmodel.definition().target())
                .thenCompose(target -> catalog.find(target).signature())
                .thenRunAsync(() -> complete(vmodel), thread)
                .whenCompleteAsync(
                        (done, failure) -> {
                            if (failure != null) {
                                noteFailure(vmodel, Refusal.of(failure).getMessage());
                            }
                        },
                        thread);
    }

    private void noteFailure(VModel vmodel, String why) {
        if (!vmodels.isCurrent(vmodel)) {
            return;
        }
        if (!why.equals(vmodel.failure)) {
            vmodel.failure = why;
            vmodels.announce(vmodel);
        }
        timers.after(RETRY_NANOS, () -> thread.execute(() -> advance(vmodel)));
    }

    private void complete(VModel vmodel) {
        references.change(store, () -> {
            if (!vmodels.isCurrent(vmodel)) {
                return false;
            }
            if (vmodel.definition().canaryPercent() < VModelDefinition.ALL) {
                vmodel.beginSplit();
                vmodels.announce(vmodel);
            } else {
                vmodels.write(vmodel.name(), Optional.of(vmodel.definition().switched()));
                LOG.info(
                        "vmodel {} has switched to {}",
                        Text.quote(vmodel.name()),
                        vmodel.definition().target().title());
            }
            return true;
        });
    }
}
