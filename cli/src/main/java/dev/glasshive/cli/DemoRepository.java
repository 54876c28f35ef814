package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glasshive.server.workers.RunFolder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The bundled models in a temporary folder, which is deleted on close. */
record DemoRepository(Path root, List<Model> models) implements AutoCloseable {
    private static final List<String> BUNDLED = List.of("iris", "digits");

    /** A model, and bodies of requests that it takes. */
    record Model(String name, List<String> requests) {
        String path() {
            return "/v2/models/" + name + "/infer";
        }
    }

    /** Past the bundled ones, models are copies named like {@code iris-3}. */
    static DemoRepository create(int count) throws IOException {
        DemoRepository repository = new DemoRepository(Files.createTempDirectory("glasshive-demo-"), new ArrayList<>());
        try {
            Files.createDirectory(repository.folder());
            for (int i = 0; i < count; i++) {
                repository.models.add(i < BUNDLED.size() ? repository.unpack(BUNDLED.get(i)) : repository.copy(i));
            }
            return repository;
        } catch (IOException e) {
            repository.close();
            throw new IOException("cannot write the demo's models to " + repository.root + ": " + e, e);
        }
    }

    Path folder() {
        return root.resolve("models");
    }

    @Override
    public void close() {
        RunFolder.delete(root);
    }

    private Model unpack(String name) throws IOException {
        Files.write(file(name), resource(name + ".onnx"));
        return new Model(
                name, new String(resource(name + ".jsonl"), UTF_8).lines().toList());
    }

    private Model copy(int index) throws IOException {
        Model original = models.get(index % BUNDLED.size());
        String name = original.name() + "-" + (index + 1);
        Files.copy(file(original.name()), file(name));
        return new Model(name, original.requests());
    }

    private Path file(String model) {
        return folder().resolve(model + ".onnx");
    }

    private static byte[] resource(String name) throws IOException {
        try (InputStream in = requireNonNull(DemoRepository.class.getResourceAsStream("demo/" + name))) {
            return in.readAllBytes();
        }
    }
}
