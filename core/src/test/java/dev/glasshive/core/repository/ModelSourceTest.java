package dev.glasshive.core.repository;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModelSourceTest {
    @TempDir
    Path root;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            true  | m/model.yaml          | colour: red
            true  | m/config.pbtxt        | colour: 1
            true  | m/config.pbtxt        | max_batch_size: -1
            true  | m/model-settings.json | {
            true  | m/model-settings.json | {"max_batch_size": "many", "parameters": {"uri": "1/model.onnx"}}
            false | m/config.pbtxt        | default_model_filename: "other.onnx"
            false | m/model-settings.json | {"parameters": {"uri": "other.onnx"}}
            false | m/v1/model.onnx       | the same version again
            """)
    void tellsAMistakeInTheSettingsFromOtherProblems(boolean badSettings, String file, String text) throws IOException {
        write("m/1/model.onnx", "");
        write(file, text);

        assertThat(read()).singleElement().satisfies(source -> {
            assertThat(source.problem()).isNotNull();
            assertThat(source.hasBadSettings()).isEqualTo(badSettings);
        });
    }

    @Test
    void aNewVersionKeepsItsOwnFileUnderEarlierSettings() throws IOException {
        write("m/1/model.onnx", "");
        write("m/model.yaml", "max_queue: 7");
        ModelSource good = read().get(0);
        write("m/2/model.onnx", "");
        write("m/model.yaml", "colour: red");

        ModelSource repaired = read().get(1).withSettingsOf(good);

        assertThat(repaired.problem()).isNull();
        assertThat(repaired.hasBadSettings()).isFalse();
        assertThat(repaired.settings().maxQueue()).isEqualTo(7);
        assertThat(repaired.file()).isEqualTo(root.resolve("m/2/model.onnx"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            m/config.pbtxt        | version_policy { specific { versions: 1 } }
            m/model-settings.json | {"parameters": {"version": "v1.1.0", "uri": "1/model.onnx"}}
            """)
    void aMistakeThatHidesTheFileKeepsTheEarlierFileAndItsVersion(String file, String text) throws IOException {
        write("m/1/model.onnx", "");
        write("m/2/model.onnx", "");
        write(file, text);
        ModelSource good = read().get(0);
        write(file, "{");

        assertThat(read().get(0).withSettingsOf(good)).isEqualTo(good);
    }

    private List<ModelSource> read() throws IOException {
        Repository repository = new Repository(root);
        return repository.read(repository.find("m"));
    }

    private void write(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), text);
    }
}
