package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.RunFolder;
import dev.glasshive.common.TempFolder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The bundled models in a temporary folder, which is deleted on close. A large demo has three real problems: a model
 * that computes for long, one whose callers ask for items that it lacks, and a team whose quota holds only one of its
 * models, so that each call of a candidate evicts the team's main model.
 *
 * @param copies the trained models, and copies of them named like {@code iris-4}
 * @param regulars the slow model and the failing one, which are called on a fixed schedule
 * @param teams the models that the team registers: its main one, and then its candidates
 */
record DemoRepository(Path root, List<Model> copies, List<Model> regulars, List<Model> teams) implements AutoCloseable {
    static final int LEAST_FOR_TROUBLE = 100;
    static final String TEAM = "search";
    static final String TEAMS_FILE = "_search/ranker.onnx";

    /** Their files: a linear model and a forest, which run in the server, and a network, which runs in a worker. */
    static final List<String> TRAINED = List.of("iris.onnx", "digits.onnx", "wine.ubj");

    private static final List<String> REGULARS = List.of("forecast.onnx", "recommender.onnx");
    private static final int CANDIDATES = 40;

    /** A model, and bodies of requests that it takes. */
    record Model(String name, List<String> requests) {
        String path() {
            return "/v2/models/" + name + "/infer";
        }
    }

    static DemoRepository create(int count) throws IOException {
        DemoRepository repository = new DemoRepository(
                TempFolder.newFolder(TempFolder.path(), "glasshive-demo-"),
                new ArrayList<>(),
                new ArrayList<>(),
                new ArrayList<>());
        try {
            Files.createDirectory(repository.folder());
            if (count >= LEAST_FOR_TROUBLE) {
                repository.addTrouble();
            }
            for (int i = 0; i < count - repository.regulars.size() - repository.teams.size(); i++) {
                repository.copies.add(i < TRAINED.size() ? repository.unpack(TRAINED.get(i)) : repository.copy(i));
            }
            return repository;
        } catch (IOException e) {
            repository.close();
            throw new IOException(
                    "cannot write the demo's models to " + repository.root + " (--tmp-dir): " + Failures.describe(e),
                    e);
        }
    }

    Path folder() {
        return root.resolve("models");
    }

    /** The models that the fixed schedule calls in this fifth of a second. */
    List<Model> regularCallers(long second, int fifth) {
        if (regulars.isEmpty()) {
            return List.of();
        }
        // The rates are such that each problem has harmed enough requests for an incident within 15 seconds.
        List<Model> called = new ArrayList<>(Collections.nCopies(3, regulars.get(1)));
        if (fifth % 3 == 0) {
            called.add(regulars.get(0));
        }
        long turn = 5 * second + fifth;
        if (!teams.isEmpty()) {
            called.add(teams.get(turn % 2 == 0 ? 0 : 1 + (int) (turn / 2 % CANDIDATES)));
        }
        return called;
    }

    @Override
    public void close() {
        RunFolder.delete(root);
    }

    private void addTrouble() throws IOException {
        for (String file : REGULARS) {
            regulars.add(unpack(file));
        }
        // Its compute has always been slow, so only an objective makes that an incident.
        Path slow = Files.createDirectory(folder().resolve(regulars.get(0).name()));
        Files.move(folder().resolve(REGULARS.get(0)), slow.resolve("model.onnx"));
        Files.writeString(slow.resolve("model.yaml"), "objective: {latency: 10ms}\n");
        Files.createDirectory(folder().resolve("_" + TEAM));
        Files.write(folder().resolve(TEAMS_FILE), resource("digits.onnx"));
        Files.writeString(folder().resolve("glasshive.yaml"), "frameworks:\n  " + TEAM + ": {memory: 150k}\n");
        List<String> requests = requests("digits");
        teams.add(new Model("ranker", requests));
        IntStream.rangeClosed(1, CANDIDATES).forEach(number -> teams.add(new Model("candidate-" + number, requests)));
    }

    private Model unpack(String file) throws IOException {
        Files.write(folder().resolve(file), resource(file));
        String name = file.substring(0, file.indexOf('.'));
        return new Model(name, requests(name));
    }

    private Model copy(int index) throws IOException {
        Model original = copies.get(index % TRAINED.size());
        String name = original.name() + "-" + (index + 1);
        String file = TRAINED.get(index % TRAINED.size());
        Files.copy(folder().resolve(file), folder().resolve(file.replace(original.name(), name)));
        return new Model(name, original.requests());
    }

    private static List<String> requests(String model) throws IOException {
        return new String(resource(model + ".jsonl"), UTF_8).lines().toList();
    }

    private static byte[] resource(String name) throws IOException {
        try (InputStream in = requireNonNull(DemoRepository.class.getResourceAsStream("demo/" + name))) {
            return in.readAllBytes();
        }
    }
}
