package dev.glasshive.worker.triton;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.common.TextFiles;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.wire.ModelConfig;
import dev.glasshive.worker.triton.wire.ModelInput;
import dev.glasshive.worker.triton.wire.ModelOutput;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** A model with the inputs, outputs and labels that its {@code config.pbtxt} gives it. */
public final class ConfiguredModel implements LoadedModel {
    private static final int MAX_LABEL_BYTES = 4 << 20;

    private final LoadedModel model;
    private final Map<String, TensorBinding> inputs = new LinkedHashMap<>();
    private final Map<String, TensorBinding> outputs = new LinkedHashMap<>();
    private final Map<String, List<String>> labels = new HashMap<>();
    private final Signature signature;

    private ConfiguredModel(LoadedModel model, TritonSetup setup) throws ModelException {
        this.model = model;
        Signature own = model.signature();
        // Triton takes a max_batch_size of 0 for none, and then assumes a batch axis if every tensor may have one.
        boolean batched = setup.config().getMaxBatchSize() > 0 || own.hasFreeFirstAxes();
        boolean completesInputs = !setup.isFil() && setup.config().getInputCount() == 0;
        boolean completesOutputs = !setup.isFil() && setup.config().getOutputCount() == 0;
        for (ModelInput input : setup.config().getInputList()) {
            TensorBinding.Entry entry = TensorBinding.Entry.of(input);
            inputs.put(input.getName(), TensorBinding.of(entry, find(entry, input.getName(), own.inputs()), setup));
        }
        for (TensorSpec spec : own.inputs()) {
            checkConfigFits(spec, setup.config());
            inputs.putIfAbsent(
                    spec.name(), completesInputs ? TensorBinding.completed(spec, batched) : TensorBinding.plain(spec));
        }
        for (ModelOutput output : setup.config().getOutputList()) {
            TensorBinding.Entry entry = TensorBinding.Entry.of(output);
            if (own.unserved().containsKey(output.getName())) {
                throw new ModelException(own.unserved().get(output.getName()) + "; remove it from " + TritonSetup.FILE);
            }
            outputs.put(output.getName(), TensorBinding.of(entry, find(entry, output.getName(), own.outputs()), setup));
            if (!output.getLabelFilename().isEmpty()) {
                labels.put(output.getName(), readLabels(setup.folder(), output.getLabelFilename()));
            }
        }
        if (setup.isPartial()) {
            own.outputs()
                    .forEach(spec -> outputs.putIfAbsent(
                            spec.name(),
                            completesOutputs ? TensorBinding.completed(spec, batched) : TensorBinding.plain(spec)));
        }
        signature = new Signature(specs(inputs), specs(outputs), own.columns(), false, own.unserved());
    }

    /** Wraps the model and warms it up. If that fails, the model is closed. */
    public static ConfiguredModel of(LoadedModel model, TritonSetup setup) throws ModelException {
        try {
            ConfiguredModel configured = new ConfiguredModel(model, setup);
            new WarmUp(configured, setup).run();
            return configured;
        } catch (ModelException | RuntimeException | Error e) {
            model.close();
            throw e;
        }
    }

    /** The lines of each output's label file, by the output's name. */
    public Map<String, List<String>> labels() {
        return Map.copyOf(labels);
    }

    @Override
    public Signature signature() {
        return signature;
    }

    @Override
    public Optional<String> mergeHazard() {
        return model.mergeHazard();
    }

    @Override
    public List<Path> dataFiles() {
        return model.dataFiles();
    }

    @Override
    public OptionalLong boundNanos(InferenceRequest request) {
        try {
            return model.boundNanos(inward(request));
        } catch (ModelException misfit) {
            // The run will report it.
            return OptionalLong.empty();
        }
    }

    @Override
    public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
            throws ModelException {

        List<Tensor> results = new ArrayList<>(request.outputs().size());
        for (Tensor output : model.run(inward(request), maxOutputBytes, cancellation)) {
            results.add(requireNonNull(outputs.get(output.name())).outward(output));
        }
        return results;
    }

    @Override
    public void close() {
        model.close();
    }

    private InferenceRequest inward(InferenceRequest request) throws ModelException {
        List<Tensor> given = new ArrayList<>(request.inputs().size());
        for (Tensor input : request.inputs()) {
            given.add(requireNonNull(inputs.get(input.name())).inward(input));
        }
        return new InferenceRequest(given, request.outputs());
    }

    private static TensorSpec find(TensorBinding.Entry entry, String name, List<TensorSpec> specs)
            throws ModelException {
        return specs.stream()
                .filter(spec -> spec.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new ModelException(TritonSetup.FILE + " has the " + entry.role() + " "
                        + Text.quote(name) + ", and the model has only "
                        + Text.quoteAll(specs.stream().map(TensorSpec::name).toList())));
    }

    private static void checkConfigFits(TensorSpec input, ModelConfig config) throws ModelException {
        if (input.optional()) {
            return;
        }
        String subject = "the model's input " + Text.quote(input.name());
        if (config.getInputList().stream()
                .anyMatch(given -> given.getOptional() && given.getName().equals(input.name()))) {
            throw new ModelException(subject + " is required; remove optional from " + TritonSetup.FILE);
        }
        List<Long> shape = input.shape();
        int rows = config.getMaxBatchSize();
        if (rows > 0
                && shape != null
                && !shape.isEmpty()
                && shape.get(0) != TensorSpec.FREE
                && (rows > 1 || shape.get(0) > 1)) {
            throw new ModelException(subject + " has a first dimension of " + shape.get(0)
                    + ", so it takes no batches; set max_batch_size to 0 in " + TritonSetup.FILE);
        }
    }

    static List<TensorSpec> specs(Map<String, TensorBinding> bindings) {
        return bindings.values().stream().map(TensorBinding::outer).toList();
    }

    static List<String> readLabels(Path folder, String name) throws ModelException {
        String subject = "the label file " + Text.quote(name);
        try {
            String text = TextFiles.read(folder.resolve(name), MAX_LABEL_BYTES);
            if (text.indexOf('\uFFFD') >= 0 || text.indexOf(0) >= 0) {
                throw new ModelException(subject + " is not UTF-8; save it as that");
            }
            return text.lines().toList();
        } catch (IOException e) {
            throw new ModelException(subject + " " + e.getMessage(), e);
        }
    }
}
