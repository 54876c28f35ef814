package dev.glasshive.core.repository;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which further files belong to a Python model, and whether a scan notices their changes. */
class PythonPartsTest {
    @TempDir
    Path root;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            m/model.py     | m/w.bin m/100/w.bin m/a/b/c/d/e.bin | m/run.log m/.cache/a m/__pycache__/a.pyc m/_out/a m/model.yaml
            m/model.py     | m/w.bin                             | m/2/model.py m/2/w.bin m/venv/pyvenv.cfg m/env/conda-meta/a
            m/1/MLmodel    | m/1/model.pkl m/1/artifacts/w.bin   | m/2/MLmodel m/notes.txt
            m/model.joblib | m/features.py m/steps/scale.py      | m/train.csv
            m.joblib       |                                     | train.py n/model.py
            """)
    void aModelOfOurLayout(String model, String parts, String others) throws IOException {
        List<String> expected = parts == null ? List.of() : List.of(parts.split(" "));
        write(model + " " + others + " " + String.join(" ", expected));

        assertParts(model, expected);
    }

    @Test
    void aClassHasItsFolderItsUriItsModuleAndItsEnvironment() throws IOException {
        write("m/1/w.bin m/v2/w.bin _weights/m/w.bin _weights/other.bin shared.py m/env.tgz");
        declare("m", "'uri': '../_weights/m', 'environment_tarball': 'env.tgz'");
        declare("m/v2", "'version': 'v2'");

        PythonParts parts = assertParts(
                "m/model-settings.json", List.of("m/1/w.bin", "_weights/m/w.bin", "shared.py", "m/env.tgz"));

        assertThat(parts.bytes()).isEqualTo(3 * "# 0".length());
    }

    @Test
    void theSearchIsBounded() throws IOException {
        write("m/model.py m/z.bin");
        Files.createSymbolicLink(root.resolve("m/loop"), Path.of("."));
        assertThat(partsOf("m/model.py").files()).containsExactly(root.resolve("m/z.bin"));
        assertThat(partsOf("m/model.py").isComplete()).isTrue();

        Files.delete(root.resolve("m/loop"));
        for (int i = 0; i < PythonParts.MAX_FILES; i++) {
            write("m/data/" + i);
        }
        assertThat(partsOf("m/model.py").files()).hasSize(PythonParts.MAX_FILES).contains(root.resolve("m/z.bin"));
        assertThat(partsOf("m/model.py").isComplete()).isFalse();
    }

    @Test
    void aLogDoesNotKeepTheScansFromAgreeing() throws IOException {
        write("m/model.py");
        long before = fingerprint(List.of());

        write("m/run.log m/__pycache__/model.pyc");

        assertThat(fingerprint(List.of())).isEqualTo(before);
    }

    private PythonParts assertParts(String model, List<String> expected) throws IOException {
        PythonParts parts = partsOf(model);
        assertThat(parts.files())
                .map(file -> root.relativize(file).toString())
                .containsExactlyInAnyOrderElementsOf(expected);
        for (Path part : parts.files()) {
            long before = fingerprint(parts.files());
            Files.writeString(part, "# changed");
            assertThat(fingerprint(parts.files()))
                    .as("after a change of %s", part)
                    .isNotEqualTo(before);
        }
        return parts;
    }

    private long fingerprint(List<Path> dataFiles) throws IOException {
        return new Repository(root)
                .scan(name -> false, name -> dataFiles).stream()
                        .filter(found -> found.name().equals("m"))
                        .findFirst()
                        .orElseThrow()
                        .fingerprint();
    }

    private PythonParts partsOf(String model) throws IOException {
        Repository repository = new Repository(root);
        return repository.read(repository.find("m")).stream()
                .filter(source -> source.shownPath().equals(model))
                .map(source -> PythonParts.of(source, Set.of()))
                .findFirst()
                .orElseThrow();
    }

    private void declare(String folder, String parameters) throws IOException {
        Files.writeString(
                root.resolve(folder).resolve("model-settings.json"),
                "{'name': 'm', 'implementation': 'shared.Mine', 'parameters': {%s}}"
                        .formatted(parameters)
                        .replace('\'', '"'));
    }

    private void write(String files) throws IOException {
        for (String file : files.strip().split(" ")) {
            Files.createDirectories(root.resolve(file).getParent());
            Files.writeString(root.resolve(file), "# 0");
        }
    }
}
