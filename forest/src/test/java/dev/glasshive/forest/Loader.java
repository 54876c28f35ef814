package dev.glasshive.forest;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.LibraryAnswers.Exchange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Loads a file's content as the server would, and keeps the warnings. */
final class Loader implements ModelContext {
    final List<String> warnings = new ArrayList<>();

    private final Path file;
    private final Map<String, String> parameters = new HashMap<>();

    Loader(Path folder, String... keysAndValues) {
        this.file = folder.resolve("model.bst");
        for (int i = 0; i < keysAndValues.length; i += 2) {
            parameters.put(keysAndValues[i], keysAndValues[i + 1]);
        }
    }

    static List<Tensor> run(LoadedModel model, Exchange exchange) throws ModelException {
        return model.run(new InferenceRequest(exchange.inputs(), exchange.outputNames()), 1 << 30, new Cancellation());
    }

    LoadedModel load(byte[] content) throws ModelException {
        try {
            Files.write(file, content);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ForestRuntime runtime = new ForestRuntime();
        runtime.inspect(file);
        return runtime.load(file, this);
    }

    @Override
    public Map<String, String> parameters() {
        return parameters;
    }

    @Override
    public void warn(String warning) {
        warnings.add(warning);
    }

    @Override
    public void record(RuntimeMetric metric, double value) {
        throw new IllegalArgumentException("the runtime has no metrics");
    }
}
