package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Repositories as editors, archives and volumes leave them. */
class SavedFilesTest extends ServerTestBase {
    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aByteOrderMarkAndCrlfChangeNothing(String encoding) throws IOException {
        Map<String, String> files = Map.of(
                "yaml/model.yaml", "type: fraud\nmemory: 2 GB\n",
                "triton/config.pbtxt", "# über\nmax_batch_size: 1\n",
                "mlserver/model-settings.json", "{\n\"name\": \"named\"\n}\n");
        for (Map.Entry<String, String> file : files.entrySet()) {
            Path path = repository.resolve(file.getKey());
            Models.times(2).write(path.resolveSibling("model.onnx"));
            Files.writeString(path, "\uFEFF" + file.getValue().replace("\n", "\r\n"), Charset.forName(encoding));
        }
        server.start();

        assertThat(server.rest
                        .get("/v2/models/yaml")
                        .json()
                        .at("/properties/type")
                        .asText())
                .isEqualTo("fraud");
        assertRefused(server.rest.infer("triton", input(FP32, "[2,1]", "[1,2]")), 400, "max_batch_size");
        assertThat(server.rest
                        .infer("named", "\uFEFF" + row(1).replace(",", ",\r\n"))
                        .data())
                .isEqualTo("[2.0]");
    }

    @ParameterizedTest
    @CsvSource({
        "m.ONNX, m",
        "m/Model.Onnx, m",
        "m/01/model.onnx, m/versions/1",
        "m/01/model.onnx, m/versions/01",
        "m/v2/model.onnx, m/versions/2",
        "my model/model.onnx, my%20model",
        "fraud.v1.2.onnx, fraud.v1.2",
        "模型/1/model.onnx, %E6%A8%A1%E5%9E%8B",
        "cafe\u0301.onnx, caf%C3%A9"
    })
    void aModelIsFoundHoweverItsPathIsSpelled(String file, String called) {
        Models.times(2).write(repository.resolve(file));

        assertThat(server.start().rest.infer(called, row(1)).data()).isEqualTo("[2.0]");
    }

    @Test
    void whatAMacLeavesBesideTheModelsIsPassedOverInSilence() {
        Models.times(2).write(repository.resolve("m/1/model.onnx"));
        Stream.of(
                        ".DS_Store",
                        "m/.DS_Store",
                        "m/1/._model.onnx",
                        "._n.onnx",
                        "m/._config.pbtxt",
                        "__MACOSX/m/1/model.onnx",
                        "__MACOSX/m/model-settings.json")
                .forEach(file -> server.withFile(file, "junk"));

        assertThat(server.start().rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.running.modelCount()).isOne();
        assertThat(server.log).noneMatch(line -> line.contains("is not"));
    }

    @Test
    void aVolumeOfLinkedFilesServesWithItsSettingsAndNothingIsWrittenToIt() throws IOException {
        Models.times(2).write(repository.resolve("m/..2026/model.onnx"));
        server.withFile("m/..2026/model-settings.json", json("{'name':'named'}"));
        Files.createSymbolicLink(repository.resolve("m/..data"), Path.of("..2026"));
        for (String file : List.of("model.onnx", "model-settings.json")) {
            Files.createSymbolicLink(repository.resolve("m/" + file), Path.of("..data", file));
        }
        Map<Path, Long> before = changeTimes();

        assertThat(server.start().rest.infer("named", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.unload("named").status()).isEqualTo(200);
        assertThat(changeTimes()).isEqualTo(before);
    }

    @Test
    void twoSpellingsOfOneVersionAreRefusedByName() {
        Stream.of("1", "01")
                .forEach(version -> Models.times(2).write(repository.resolve("m/" + version + "/model.onnx")));

        assertRefused(
                server.start().rest.infer("m", row(1)), 503, "m/01/model.onnx and m/1/model.onnx are the same version");
    }

    @Test
    void aGitLfsPointerIsCalledThat() {
        server.withFile(
                        "m.onnx",
                        "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0".repeat(64) + "\nsize 12\n")
                .start();

        assertRefused(server.rest.infer("m", row(1)), 503, "Git LFS pointer", "git lfs pull");
    }

    private Map<Path, Long> changeTimes() throws IOException {
        try (Stream<Path> all = Files.walk(repository)) {
            return all.collect(
                    Collectors.toMap(path -> path, path -> path.toFile().lastModified()));
        }
    }
}
