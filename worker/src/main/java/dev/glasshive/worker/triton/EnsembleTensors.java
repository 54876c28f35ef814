package dev.glasshive.worker.triton;

import static java.util.Objects.requireNonNull;

import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.wire.ModelInput;
import dev.glasshive.worker.triton.wire.ModelOutput;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The inputs, outputs and labels that an ensemble's {@code config.pbtxt} declares. Immutable. */
public final class EnsembleTensors {
    private final Map<String, TensorBinding> inputs = new LinkedHashMap<>();
    private final Map<String, TensorBinding> outputs = new LinkedHashMap<>();
    private final Map<String, List<String>> labels = new HashMap<>();

    /** This reads the label files. */
    public EnsembleTensors(TritonSetup setup) throws ModelException {
        for (ModelInput input : setup.config().getInputList()) {
            inputs.put(
                    input.getName(),
                    TensorBinding.declared(TensorBinding.Entry.of(input), input.getName(), input.getOptional(), setup));
        }
        for (ModelOutput output : setup.config().getOutputList()) {
            outputs.put(
                    output.getName(),
                    TensorBinding.declared(TensorBinding.Entry.of(output), output.getName(), false, setup));
            if (!output.getLabelFilename().isEmpty()) {
                labels.put(output.getName(), ConfiguredModel.readLabels(setup.folder(), output.getLabelFilename()));
            }
        }
    }

    public Signature signature() {
        return new Signature(ConfiguredModel.specs(inputs), ConfiguredModel.specs(outputs));
    }

    public Map<String, List<String>> labels() {
        return Map.copyOf(labels);
    }

    /** What the steps see of an input or an output, after its {@code reshape}; empty for any other tensor. */
    public Optional<TensorSpec> innerSpec(String name) {
        return Optional.ofNullable(inputs.getOrDefault(name, outputs.get(name)))
                .map(binding -> binding.inner() == null
                        ? binding.outer()
                        : new TensorSpec(
                                name,
                                binding.outer().type(),
                                binding.inner(),
                                binding.outer().optional(),
                                List.of()));
    }

    public Tensor inward(Tensor input) throws ModelException {
        return requireNonNull(inputs.get(input.name())).inward(input);
    }

    public Tensor outward(Tensor output) throws ModelException {
        return requireNonNull(outputs.get(output.name())).outward(output);
    }
}
