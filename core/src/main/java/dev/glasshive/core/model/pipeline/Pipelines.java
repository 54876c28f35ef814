package dev.glasshive.core.model.pipeline;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.config.PipelineGraph.Step;
import dev.glasshive.core.model.catalog.PipelineLoader;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.model.routing.ModelRouter;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.ModelException;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.triton.EnsembleTensors;
import dev.glasshive.worker.triton.TritonSetup;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/** Loads pipelines. A loaded one takes no slot and no memory, and each node that gets its requests has its own. */
public record Pipelines(ModelRouter router, Timers timers, Executor files) implements PipelineLoader {
    /** How many pipelines may lie within each other. */
    static final int MAX_DEPTH = 8;

    /** The most steps of one request, with those of the pipelines within. */
    static final int MAX_TOTAL_STEPS = 256;

    @Override
    public CompletableFuture<ServingVersion> load(ModelSource source) {
        return completedFuture(source).thenComposeAsync(this::loadNow, files);
    }

    static ModelAddress addressOf(Step step) {
        return new ModelAddress(step.model(), step.version(), ModelAddress.Kind.EITHER);
    }

    static PipelineGraph graphOf(ModelSource source) {
        return source.settings().pipeline().orElseThrow();
    }

    private CompletableFuture<ServingVersion> loadNow(ModelSource source) {
        FileStamp stamp = FileStamp.of(List.of(source.file()));
        Optional<EnsembleTensors> declared;
        try {
            if (source.problem() != null) {
                throw new ModelException(source.problem());
            }
            // Before any load, since two pipelines that contain each other would wait for each other's.
            countSteps(source, List.of(source.name()));
            Optional<TritonSetup> triton = source.settings().imported().triton();
            declared = triton.isPresent() ? Optional.of(new EnsembleTensors(triton.get())) : Optional.empty();
        } catch (ModelException e) {
            return CompletableFuture.failedFuture(e);
        }
        List<CompletableFuture<StepCheck.Member>> members =
                graphOf(source).steps().stream().map(this::memberOf).toList();
        return CompletableFuture.allOf(members.toArray(CompletableFuture<?>[]::new))
                .thenCompose(all -> {
                    try {
                        StepCheck check = new StepCheck(
                                source,
                                members.stream().map(CompletableFuture::join).toList(),
                                declared);
                        return completedFuture(new LoadedPipeline(source, check.run(), declared, stamp, this));
                    } catch (ModelException e) {
                        return CompletableFuture.failedFuture(e);
                    }
                });
    }

    private CompletableFuture<StepCheck.Member> memberOf(Step step) {
        return completedFuture(addressOf(step))
                .thenCompose(address -> router.describe(
                        address, (version, signature) -> new StepCheck.Member(version.source(), signature)))
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(new ModelException(
                        step.title() + ": " + Refusal.of(failure).getMessage())));
    }

    /** {@code path} has the names of the pipelines that this one lies in, and its own. */
    private int countSteps(ModelSource pipeline, List<String> path) throws ModelException {
        int total = 0;
        for (Step step : graphOf(pipeline).steps()) {
            try {
                ModelSource member = router.find(addressOf(step)).source();
                List<String> longer =
                        Stream.concat(path.stream(), Stream.of(member.name())).toList();
                if (path.contains(member.name())) {
                    throw new ModelException("the pipelines form a cycle: " + String.join(" > ", longer));
                } else if (member.isPipeline() && longer.size() > MAX_DEPTH) {
                    throw new ModelException("pipelines may lie at most " + MAX_DEPTH + " deep within each other");
                }
                total += 1 + (member.isPipeline() ? countSteps(member, longer) : 0);
                if (total > MAX_TOTAL_STEPS) {
                    throw new ModelException("a request may take at most " + MAX_TOTAL_STEPS + " steps in all");
                }
            } catch (Refusal | ModelException e) {
                throw new ModelException(step.title() + ": " + e.getMessage(), e);
            }
        }
        return total;
    }
}
