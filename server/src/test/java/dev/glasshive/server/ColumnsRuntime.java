package dev.glasshive.server;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Another runtime, whose models get columns by their names. Their output {@code extra} is optional. */
record ColumnsRuntime(ModelRuntime real, Path repository, Map<String, List<Column>> columns) implements ModelRuntime {
    @Override
    public String platform() {
        return real.platform();
    }

    @Override
    public void start(int threads, Path nativeFolder) throws ModelException {
        real.start(threads, nativeFolder);
    }

    @Override
    public ModelFiles inspect(Path file) throws ModelException {
        return real.inspect(file);
    }

    @Override
    public LoadedModel load(Path file, ModelContext context) throws ModelException {
        LoadedModel model = real.load(file, context);
        List<TensorSpec> outputs = model.signature().outputs().stream()
                .map(spec -> new TensorSpec(
                        spec.name(), spec.type(), spec.shape(), spec.name().equals("extra"), List.of()))
                .toList();
        String name = repository.relativize(file).getName(0).toString();
        List<Column> named = columns.getOrDefault(name, List.of());
        return new WithColumns(model, new Signature(model.signature().inputs(), outputs, named));
    }

    private record WithColumns(LoadedModel real, Signature signature) implements WrappedModel {
        @Override
        public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
                throws ModelException {
            return real.run(request, maxOutputBytes, cancellation);
        }

        @Override
        public void close() {
            real.close();
        }
    }
}
