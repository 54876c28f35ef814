package dev.glasshive.core.config;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The steps of a pipeline, from {@code model.yaml} or from a Triton ensemble. Tensors connect them by name.
 *
 * @param inputs the tensors that no step writes, in the order in which steps read them
 */
public record PipelineGraph(List<Step> steps, List<String> inputs, List<String> outputs) {
    /** What a pipeline has in the place of a runtime's name. */
    public static final String RUNTIME = "pipeline";

    /** A set of steps then fits in a long. */
    public static final int MAX_STEPS = 64;

    private static final List<String> STEP_KEYS = List.of("model", "version", "inputs", "outputs");

    /**
     * One call of a member.
     *
     * @param number its place in the file, from 1
     * @param version empty for the default version
     * @param inputs the pipeline's tensor for each of the member's inputs
     * @param outputs the same for its outputs
     */
    public record Step(
            int number, String model, String version, Map<String, String> inputs, Map<String, String> outputs) {
        public String title() {
            return "step " + number + " (" + Text.quote(model) + ")";
        }
    }

    /**
     * Checks what can be checked without the members.
     *
     * @param listed the outputs, or empty for the tensors that no step reads
     * @throws SettingsException with a message that names the step
     */
    public static PipelineGraph of(List<Step> steps, Optional<List<String>> listed) {
        if (steps.isEmpty() || steps.size() > MAX_STEPS) {
            throw new SettingsException("a pipeline has 1 to " + MAX_STEPS + " steps, and this has " + steps.size());
        }
        Map<String, Step> writers = writersOf(steps);
        Set<String> read = new LinkedHashSet<>();
        steps.forEach(step -> read.addAll(step.inputs.values()));
        for (Step step : steps) {
            checkNoCycle(step, writers);
        }
        List<String> outputs = listed.orElseGet(() ->
                writers.keySet().stream().filter(name -> !read.contains(name)).toList());
        for (String output : outputs) {
            if (!writers.containsKey(output)) {
                throw new SettingsException("no step writes the output " + Text.quote(output));
            }
        }
        if (outputs.isEmpty() || Set.copyOf(outputs).size() < outputs.size()) {
            throw new SettingsException("the outputs must be one or more tensors, each once");
        }
        return new PipelineGraph(
                steps, read.stream().filter(name -> !writers.containsKey(name)).toList(), outputs);
    }

    /** Reads the keys {@code steps} and {@code outputs}; empty if the file has neither. */
    static Optional<PipelineGraph> read(YamlMapping file) {
        if (!file.has("steps")) {
            file.refuse("outputs", "is for a pipeline, which needs steps");
            return Optional.empty();
        }
        file.refuse("runtime", "cannot be given for a pipeline, since each member has its own");
        List<Step> steps = new ArrayList<>();
        for (YamlMapping item : file.listOfSections("steps", STEP_KEYS)) {
            int number = steps.size() + 1;
            steps.add(new Step(
                    number,
                    item.get("model", text -> text)
                            .filter(name -> !name.isEmpty())
                            .orElseThrow(() -> item.error("step " + number + " has no model")),
                    item.get("version", text -> text).orElse(""),
                    item.pairs("inputs"),
                    item.pairs("outputs")));
        }
        Optional<List<String>> outputs = file.getItems("outputs", text -> text);
        try {
            return Optional.of(of(List.copyOf(steps), outputs));
        } catch (SettingsException e) {
            throw file.error(String.valueOf(e.getMessage()));
        }
    }

    /** The step that writes each tensor. */
    public Map<String, Step> writers() {
        return writersOf(steps);
    }

    private static Map<String, Step> writersOf(List<Step> steps) {
        Map<String, Step> writers = new LinkedHashMap<>();
        for (Step step : steps) {
            if (step.outputs.isEmpty()) {
                throw new SettingsException(step.title() + " has no outputs");
            }
            for (String tensor : step.outputs.values()) {
                Step earlier = writers.put(tensor, step);
                if (earlier != null) {
                    throw new SettingsException("the tensor " + Text.quote(tensor) + " has two writers: "
                            + earlier.title() + " and " + step.title());
                }
            }
        }
        return writers;
    }

    private static void checkNoCycle(Step start, Map<String, Step> writers) {
        Set<Step> seen = new HashSet<>();
        Deque<Step> open = new ArrayDeque<>(List.of(start));
        while (!open.isEmpty()) {
            Step reader = open.remove();
            for (String tensor : reader.inputs.values()) {
                Step writer = writers.get(tensor);
                if (start.equals(writer)) {
                    throw new SettingsException(
                            "the steps form a cycle: " + start.title() + " waits for its own output "
                                    + Text.quote(tensor) + (reader.equals(start) ? "" : ", through " + reader.title()));
                } else if (writer != null && seen.add(writer)) {
                    open.add(writer);
                }
            }
        }
    }
}
