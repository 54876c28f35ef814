package dev.glasshive.core.model.pipeline;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.StepCall;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.EnsembleTensors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns a request's tensors into those that a pipeline's steps read, and the steps' into those of the reply. */
final class PipelineEnds {
    private PipelineEnds() {}

    /** Returns the inputs by name, or throws a {@link Refusal}. {@code needed} are the steps that will run. */
    static Map<String, Tensor> inward(LoadedPipeline pipeline, InferenceRequest request, long needed) {
        PipelineGraph graph = pipeline.graph;
        for (String output : request.outputs()) {
            if (!graph.outputs().contains(output)) {
                throw Refusal.invalid("the model has no output " + Text.quote(output) + "; its outputs are "
                        + Text.quoteAll(graph.outputs()));
            }
        }
        // As for any model, a sole input may have any name.
        boolean isSole = graph.inputs().size() == 1
                && request.inputs().size() == 1
                && !pipeline.source.settings().strictInputs();
        Map<String, Tensor> inputs = new HashMap<>();
        for (Tensor input : request.inputs()) {
            if (!isSole && !graph.inputs().contains(input.name())) {
                throw Refusal.invalid("the model has no input " + Text.quote(input.name()) + "; its inputs are "
                        + Text.quoteAll(graph.inputs()));
            }
            try {
                inputs.put(
                        isSole ? graph.inputs().get(0) : input.name(),
                        pipeline.declared.isPresent() ? pipeline.declared.get().inward(input) : input);
            } catch (ModelException e) {
                throw Refusal.invalid(String.valueOf(e.getMessage()));
            }
        }
        for (String name : graph.inputs()) {
            if (!inputs.containsKey(name) && (pipeline.readersOf(name) & needed) != 0) {
                TensorSpec spec = pipeline.signature().input(name);
                if (spec == null || !spec.optional()) {
                    throw Refusal.invalidInput(name, "it is missing");
                }
            }
        }
        return inputs;
    }

    /** An ensemble's outputs get the shapes that it declares. */
    static List<Tensor> outward(LoadedPipeline pipeline, List<Tensor> outputs) {
        if (pipeline.declared.isEmpty()) {
            return outputs;
        }
        EnsembleTensors ensemble = pipeline.declared.get();
        List<Tensor> shaped = new ArrayList<>(outputs.size());
        for (Tensor output : outputs) {
            TensorSpec spec = ensemble.innerSpec(output.name()).orElseThrow();
            long[] shape = StepCall.fitted(output.shape(), spec);
            // What Python code gives is not known before it has run.
            if (output.type() != spec.type() || !spec.admits(shape)) {
                throw new Refusal(
                        Outcome.RUNTIME_ERROR,
                        requireNonNull(pipeline.graph.writers().get(output.name()))
                                        .title() + " has given " + output + ", and the ensemble declares " + spec.type()
                                + " " + spec.shape());
            }
            try {
                shaped.add(ensemble.outward(
                        shape.length == output.rank()
                                ? output
                                : new Tensor(output.name(), output.type(), shape, output.data())));
            } catch (ModelException e) {
                throw new Refusal(Outcome.RUNTIME_ERROR, String.valueOf(e.getMessage()));
            }
        }
        return shaped;
    }
}
