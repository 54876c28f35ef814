package dev.glasshive.core.model.pipeline;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.config.PipelineGraph.Step;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.EnsembleTensors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks a pipeline's steps against its members' signatures, and works out the pipeline's own. */
final class StepCheck {
    private final ModelSource pipeline;
    private final PipelineGraph graph;
    private final List<Member> members;
    private final Optional<EnsembleTensors> declared;

    /** What is known of each tensor: from its writer or, for an input, from its declaration or first reader. */
    private final Map<String, Known> tensors = new HashMap<>();

    /** The inputs that some member requires. */
    private final Set<String> required = new HashSet<>();

    record Member(ModelSource source, Signature signature) {
        /** For a name that the signature does not list. Python code may still know it, but a pipeline has only its steps'. */
        boolean lacks(String name, Function<PipelineGraph, List<String>> names) {
            return source.settings()
                    .pipeline()
                    .map(graph -> !names.apply(graph).contains(name))
                    .orElse(!signature.open());
        }
    }

    /** {@code origin} starts a sentence that goes on with the spec. */
    private record Known(TensorSpec spec, String origin) {}

    /** {@code members} has one entry for each step. */
    StepCheck(ModelSource pipeline, List<Member> members, Optional<EnsembleTensors> declared) {
        this.pipeline = pipeline;
        this.graph = Pipelines.graphOf(pipeline);
        this.members = members;
        this.declared = declared;
    }

    /**
     * Returns the pipeline's signature. Unless it is an ensemble's, that is open: the members check and convert what
     * they get, as they would for a caller, also once they have new versions.
     */
    Signature run() throws ModelException {
        for (String input : graph.inputs()) {
            declared.flatMap(ensemble -> ensemble.innerSpec(input))
                    .ifPresent(spec -> tensors.put(input, new Known(spec, "the ensemble declares")));
        }
        for (Step step : graph.steps()) {
            checkOutputs(step, members.get(step.number() - 1));
        }
        for (Step step : graph.steps()) {
            checkInputs(step, members.get(step.number() - 1));
        }
        if (declared.isEmpty()) {
            return new Signature(specsOf(graph.inputs()), specsOf(graph.outputs()), List.of(), true);
        }
        for (String output : graph.outputs()) {
            checkFit(output, declared.get().innerSpec(output).orElseThrow(), "the ensemble declares", true);
        }
        return declared.get().signature();
    }

    private void checkOutputs(Step step, Member member) throws ModelException {
        for (Map.Entry<String, String> output : step.outputs().entrySet()) {
            TensorSpec spec = member.signature.output(output.getKey());
            if (spec != null) {
                tensors.put(output.getValue(), new Known(spec, step.title() + " gives"));
            } else if (member.lacks(output.getKey(), PipelineGraph::outputs)) {
                throw noSuch(step, "output", output.getKey(), member.signature.outputs());
            }
        }
    }

    private void checkInputs(Step step, Member member) throws ModelException {
        Signature signature = member.signature;
        int ownRows = rowLimitOf(pipeline);
        int memberRows = rowLimitOf(member.source);
        if (memberRows > 0 && ownRows > memberRows) {
            throw new ModelException(
                    step.title() + ": its max_batch_size is " + memberRows + ", and the ensemble's is " + ownRows);
        }
        boolean converts = declared.isEmpty() && !member.source.settings().strictInputs();
        List<TensorSpec> missing = new ArrayList<>(
                signature.inputs().stream().filter(spec -> !spec.optional()).toList());
        Optional<TensorSpec> sole =
                Optional.of(missing).filter(all -> converts && all.size() == 1).map(all -> all.get(0));
        boolean givesColumns = false;
        for (Map.Entry<String, String> input : step.inputs().entrySet()) {
            String key = input.getKey();
            TensorSpec spec = signature.input(key);
            boolean isColumn = spec == null
                    && sole.isPresent()
                    && signature.columns().stream()
                            .anyMatch(column -> column.name().equals(key));
            boolean isUnknown = spec == null && !isColumn && member.lacks(key, PipelineGraph::inputs);
            if (isUnknown && step.inputs().size() == 1) {
                spec = sole.orElse(null);
            }
            // A pipeline whose sole input only Python code reads lists none, and takes it under any name.
            boolean takesAny = signature.open()
                    && signature.inputs().isEmpty()
                    && step.inputs().size() == 1;
            if (isUnknown && spec == null && !takesAny) {
                throw noSuch(step, "input", key, signature.inputs());
            }
            givesColumns |= isColumn;
            missing.remove(isColumn ? sole.orElseThrow() : spec);
            if (spec == null || !spec.optional()) {
                required.add(input.getValue());
            }
            // A model with an open signature takes more than it declares.
            if (spec != null && (!signature.open() || !tensors.containsKey(input.getValue()))) {
                checkFit(input.getValue(), spec, step.title() + " takes", !converts);
            }
        }
        List<String> absent = signature.columns().stream()
                .map(Column::name)
                .filter(name -> !step.inputs().containsKey(name))
                .toList();
        if (givesColumns && !absent.isEmpty()) {
            throw new ModelException(
                    step.title() + " gives the model nothing for its columns " + Text.quoteAll(absent));
        }
        if (!missing.isEmpty() && !signature.open()) {
            throw new ModelException(step.title() + " gives the model nothing for its input "
                    + Text.quote(missing.get(0).name()));
        }
    }

    private void checkFit(String tensor, TensorSpec wanted, String reader, boolean isExact) throws ModelException {
        Known known = tensors.putIfAbsent(tensor, new Known(wanted, reader));
        if (known != null
                && !(typesFit(known.spec.type(), wanted.type(), isExact)
                        && shapesFit(known.spec.shape(), wanted.shape()))) {
            throw new ModelException("the types of the tensor " + Text.quote(tensor) + " clash: " + known.origin + " "
                    + describe(known.spec) + ", and " + reader + " " + describe(wanted));
        }
    }

    /** A number is converted, unless a fraction would have to become a whole number. */
    private static boolean typesFit(DataType given, DataType wanted, boolean isExact) {
        if (given == wanted || isExact || given == DataType.BYTES || wanted == DataType.BYTES) {
            return given == wanted;
        }
        return wanted.isFloatingPoint() || (!given.isFloatingPoint() && wanted != DataType.BOOL);
    }

    /** One may have a first axis for the batch that the other lacks, or be a column where the other is a list. */
    private static boolean shapesFit(@Nullable List<Long> one, @Nullable List<Long> other) {
        if (one == null || other == null) {
            return true;
        } else if (one.size() == other.size()) {
            return IntStream.range(0, one.size()).allMatch(axis -> sizesFit(one.get(axis), other.get(axis)));
        }
        List<Long> longer = one.size() > other.size() ? one : other;
        List<Long> shorter = one.size() > other.size() ? other : one;
        return longer.size() == shorter.size() + 1
                && ((sizesFit(longer.get(0), 1) && shapesFit(longer.subList(1, longer.size()), shorter))
                        || (longer.size() == 2
                                && sizesFit(longer.get(1), 1)
                                && sizesFit(longer.get(0), shorter.get(0))));
    }

    private static boolean sizesFit(long one, long other) {
        return one == other || one == TensorSpec.FREE || other == TensorSpec.FREE;
    }

    /** A tensor that only Python code touches has no spec, and is left out of the metadata. */
    private List<TensorSpec> specsOf(List<String> names) {
        return names.stream()
                .flatMap(name -> Stream.ofNullable(tensors.get(name))
                        .map(known -> new TensorSpec(
                                name,
                                known.spec.type(),
                                known.spec.shape(),
                                graph.inputs().contains(name) && !required.contains(name),
                                known.spec.classLabels())))
                .toList();
    }

    private static int rowLimitOf(ModelSource source) {
        return source.settings()
                .imported()
                .triton()
                .map(setup -> setup.config().getMaxBatchSize())
                .orElse(0);
    }

    private static String describe(TensorSpec spec) {
        return spec.type() + (spec.shape() == null ? "" : " " + spec.shape());
    }

    private static ModelException noSuch(Step step, String role, String name, List<TensorSpec> present) {
        return new ModelException(step.title() + ": the model has no " + role + " " + Text.quote(name) + "; it has "
                + Text.quoteAll(present.stream().map(TensorSpec::name).toList()));
    }
}
