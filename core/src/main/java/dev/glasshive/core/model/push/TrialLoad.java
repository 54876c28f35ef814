package dev.glasshive.core.model.push;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.PipelineLoader;
import dev.glasshive.core.model.placement.MemoryFootprint;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.scheduler.UseHistory;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Loads a version that is in no catalog, within the memory budget like any other, and frees it again. */
public record TrialLoad(Placement placement, PipelineLoader pipelines, Timers timers) {
    private static final Duration TIMEOUT = Duration.ofMinutes(10);

    /** The version as the scheduler's plugins see it. */
    private record Candidate(String name, long version, String type) implements Model {
        @Override
        public String framework() {
            return "";
        }

        @Override
        public boolean isPinned() {
            return false;
        }

        @Override
        public Optional<String> quarantine() {
            return Optional.empty();
        }
    }

    /** Gives the name of the runtime that has loaded it, once its memory is free. The future fails with a {@link Refusal}. */
    CompletableFuture<String> run(ModelSource source) {
        if (source.isPipeline()) {
            return pipelines
                    .load(source)
                    .thenApply(ServingVersion::runtime)
                    .exceptionallyCompose(failure -> CompletableFuture.failedFuture(refusalFor(source, failure)));
        }
        Placement.Placing placing = placement.place(new Placement.Order(
                source,
                new Candidate(source.name(), source.version(), source.settings().type()),
                Demand.Need.FIRST,
                UseHistory.LONGEST_INTERVAL,
                new MemoryFootprint(),
                () -> 0,
                warning -> {},
                grown -> {},
                new PlacementHistory(timers),
                () -> false,
                held -> {}));
        CompletableFuture<String> result = new CompletableFuture<>();
        Timers.Alarm deadline = timers.after(TIMEOUT.toNanos(), () -> {
            result.completeExceptionally(new Refusal(
                    Outcome.DEADLINE, source.title() + " has not loaded within " + TIMEOUT.toMinutes() + " minutes"));
            placing.ticket().ifPresent(ticket -> ticket.withdraw("its push has timed out"));
        });
        placing.result()
                .thenCompose(placed -> {
                    placed.replica().release();
                    return placed.replica().gone().thenApply(gone -> placed.runtime());
                })
                .whenComplete((runtime, failure) -> {
                    deadline.cancel();
                    if (failure == null) {
                        result.complete(runtime);
                    } else {
                        result.completeExceptionally(refusalFor(source, failure));
                    }
                });
        return result;
    }

    private static Refusal refusalFor(ModelSource source, Throwable failure) {
        ModelStatus status = ModelStatus.failed(source, failure);
        return switch (status.state()) {
            case UNPLACEABLE -> status.refusal();
            case QUARANTINED -> Refusal.invalid(source.title() + " takes its worker down as it loads");
            default -> Refusal.invalid(status.reason());
        };
    }
}
