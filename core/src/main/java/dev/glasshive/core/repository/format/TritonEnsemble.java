package dev.glasshive.core.repository.format;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.config.PipelineGraph.Step;
import dev.glasshive.worker.triton.wire.ModelConfig;
import dev.glasshive.worker.triton.wire.ModelInput;
import dev.glasshive.worker.triton.wire.ModelOutput;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Translates a {@code config.pbtxt} with {@code ensemble_scheduling} into a pipeline. */
final class TritonEnsemble {
    private TritonEnsemble() {}

    /** @throws SettingsException for what Triton would refuse too */
    static PipelineGraph graphOf(ModelConfig config) {
        if (config.getInstanceGroupCount() > 0 || config.hasOptimization() || config.getModelWarmupCount() > 0) {
            throw new SettingsException(
                    "an ensemble has no instance_group, optimization or model_warmup; its members do");
        }
        List<Step> steps = new ArrayList<>();
        config.getEnsembleScheduling()
                .getStepList()
                .forEach(step -> steps.add(new Step(
                        steps.size() + 1,
                        step.getModelName(),
                        step.getModelVersion() > 0 ? Long.toString(step.getModelVersion()) : "",
                        new LinkedHashMap<>(step.getInputMapMap()),
                        new LinkedHashMap<>(step.getOutputMapMap()))));
        PipelineGraph graph = PipelineGraph.of(
                List.copyOf(steps),
                Optional.of(config.getOutputList().stream()
                        .map(ModelOutput::getName)
                        .toList()));
        List<String> declared =
                config.getInputList().stream().map(ModelInput::getName).toList();
        Map<String, Step> writers = graph.writers();
        for (String input : declared) {
            if (!graph.inputs().contains(input)) {
                throw new SettingsException(
                        writers.containsKey(input)
                                ? writers.get(input).title() + " writes the ensemble's input " + Text.quote(input)
                                : "no step reads the input " + Text.quote(input));
            }
        }
        for (Step step : steps) {
            for (String tensor : step.inputs().values()) {
                if (!writers.containsKey(tensor) && !declared.contains(tensor)) {
                    throw new SettingsException(step.title() + " reads " + Text.quote(tensor)
                            + ", which is no input of the ensemble, and which no step writes");
                }
            }
        }
        return graph;
    }
}
