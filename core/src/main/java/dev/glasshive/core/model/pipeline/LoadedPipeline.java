package dev.glasshive.core.model.pipeline;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.config.PipelineGraph.Step;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.observe.history.StepStats;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import dev.glasshive.worker.triton.EnsembleTensors;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A pipeline whose steps have been checked. A set of steps is a long with a bit for each. Immutable, but for its statistics. */
final class LoadedPipeline implements ServingVersion {
    final ModelSource source;
    final PipelineGraph graph;
    final Optional<EnsembleTensors> declared;
    final Pipelines shared;
    final StepStats stats;
    final List<Node> nodes;

    private final Contract contract;
    private final FileStamp stamp;
    private final Map<String, Step> writers;

    /** The steps that read each tensor. */
    private final Map<String, Long> readers = new HashMap<>();

    /**
     * A step, with what every request needs of it.
     *
     * @param after the steps that write its inputs
     * @param readsCaller whether it reads an input of the pipeline
     */
    record Node(Step step, String title, ModelAddress address, long after, boolean readsCaller) {}

    LoadedPipeline(
            ModelSource source,
            Signature signature,
            Optional<EnsembleTensors> declared,
            FileStamp stamp,
            Pipelines shared) {
        this.source = source;
        this.graph = Pipelines.graphOf(source);
        this.declared = declared;
        this.stamp = stamp;
        this.shared = shared;
        this.stats = new StepStats(graph.steps().size());
        this.contract =
                Contract.of(signature, declared.map(EnsembleTensors::labels).orElse(Map.of()), source.settings());
        this.writers = graph.writers();
        this.nodes = graph.steps().stream()
                .map(step -> new Node(
                        step,
                        step.title(),
                        Pipelines.addressOf(step),
                        writersOf(step.inputs().values()),
                        step.inputs().values().stream().anyMatch(graph.inputs()::contains)))
                .toList();
        graph.steps()
                .forEach(step ->
                        step.inputs().values().forEach(tensor -> readers.merge(tensor, bitOf(step), (a, b) -> a | b)));
    }

    @Override
    public Signature signature() {
        return contract.signature();
    }

    @Override
    public String runtime() {
        return PipelineGraph.RUNTIME;
    }

    @Override
    public FileStamp stamp() {
        return stamp;
    }

    @Override
    public Optional<BatchQueue> batchQueue() {
        return Optional.empty();
    }

    @Override
    public boolean admit(Call call, @Nullable Job job) {
        call.decode(contract, (request, scheduling) -> new PipelineRun(this, call, request, scheduling).start());
        return true;
    }

    @Override
    public List<StepStats.Sums> stepsSince(Instant start) {
        return stats.since(start);
    }

    /** The steps that these outputs need. The others do not run. */
    long stepsFor(List<String> outputs) {
        long needed = writersOf(outputs);
        for (long unseen = needed; unseen != 0; ) {
            long before = nodes.get(Long.numberOfTrailingZeros(unseen)).after;
            unseen = (unseen & (unseen - 1)) | (before & ~needed);
            needed |= before;
        }
        return needed;
    }

    long readersOf(String tensor) {
        return readers.getOrDefault(tensor, 0L);
    }

    /** Starts to load the cold members of these steps, so that their loads overlap, and do not follow one another. */
    void loadMembers(long steps) {
        for (long left = steps; left != 0; left &= left - 1) {
            ModelVersion member;
            try {
                member = shared.router().find(nodes.get(Long.numberOfTrailingZeros(left)).address);
            } catch (Refusal missing) {
                // The step reports it.
                continue;
            }
            if (member.snapshot().loaded() == null && member.status().state() == ModelState.COLD) {
                member.signature();
            }
        }
    }

    private long writersOf(Collection<String> tensors) {
        long steps = 0;
        for (String tensor : tensors) {
            Step writer = writers.get(tensor);
            steps |= writer == null ? 0 : bitOf(writer);
        }
        return steps;
    }

    private static long bitOf(Step step) {
        return 1L << (step.number() - 1);
    }
}
