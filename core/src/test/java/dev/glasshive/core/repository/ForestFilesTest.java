package dev.glasshive.core.repository;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which files of a repository are taken for forests. Only their first bytes matter here. */
class ForestFilesTest {
    private static final String FOREST = "{\"learner\":{\"attributes\":{},";

    @TempDir
    Path root;

    private Repository repository;

    @BeforeEach
    void open() {
        repository = new Repository(root);
    }

    /** A file with a {@code ?} after its name holds notes. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a.json b.ubj c.bst d.TXT                         | a.json b.ubj c.bst d.TXT
            a.ubj? b.bst?                                    | a.ubj b.bst
            README.txt? settings.json? labels.txt? m.onnx    | m.onnx
            m/model.txt m/model.bst m/model.ubj m/model.json | m/model.json
            m/model.txt m/model.bst m/model.ubj              | m/model.ubj
            m/model.txt m/model.bst                          | m/model.bst
            m/model.json? m/model.txt                        | m/model.txt
            m/model.json? m/model.txt?                       | m/model.json
            m/model.txt? m/1/model.json                      | m/1/model.json
            m/model.txt? m/2/model.json                      | m/2/model.json
            m/1/model.json m/2/model.json?                   | m/1/model.json m/2/model.json
            m/1/model.onnx m/2/model.json                    | m/1/model.onnx m/2/model.json
            m/1/model.onnx m/2/model.json?                   | m/1/model.onnx
            m/1/model.onnx m/1/model.json m/model.txt        | m/1/model.onnx
            m/2/model.onnx m/model.json m.ubj                | m/2/model.onnx
            m/model.onnx m/1/model.json                      | m/model.onnx
            7/model.json 7/2/model.onnx                      | 7/2/model.onnx
            m.onnx m.json m.ubj m/model.bst m/2/model.txt?   | m.onnx
            m.bst m.json                                     | m.json
            m.json m/model.json?                             | m.json
            """)
    void choosesTheModelAmongTheFilesOfItsName(String files, String served) throws IOException {
        for (String file : files.split(" ")) {
            write(file.replace("?", ""), file.endsWith("?") ? "{\"learner\": \"xgboost\"}" : FOREST);
        }

        assertThat(scan())
                .allSatisfy(source -> {
                    assertThat(source.problem()).isNull();
                    assertThat(source.runtime())
                            .isEqualTo(source.shownPath().endsWith(".onnx") ? "onnx" : "forest")
                            .isEqualTo(source.settings().type());
                })
                .map(ModelSource::shownPath)
                .containsExactly(served.split(" "));
    }

    @Test
    void twoForestsInDifferentFoldersCannotBeOneVersion() throws IOException {
        write("m/model.json", FOREST);
        write("m/1/model.ubj", FOREST);

        assertThat(scan())
                .singleElement()
                .extracting(ModelSource::problem)
                .asString()
                .contains("the same version");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\u00ef\u00bb\u00bf{\r\n  \"learner\": {\r\n    \"attributes\": {",
                "{\"version\": [\n 3,\n 1,\n 0\n], \"learner\": {\"objective\": {",
                "{L\0\0\0\0\0\0\0\7learner{L",
                "tree\nversion=v4\n",
                "\u00ef\u00bb\u00bftree\r\nversion=v3\r\n"
            })
    void knowsAForestHoweverItWasSaved(String head) throws IOException {
        write("m.json", head);
        assertThat(scan()).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "tree\nbush\n", "{\"learner\":{\"generic_param\":{", "{\"version\": [1], \"auc\": 1}"})
    void otherTextStaysQuiet(String head) throws IOException {
        write("m.json", head);
        write("n.txt", head);

        assertThat(scan()).isEmpty();
        assertThat(repository.warnings()).isEmpty();
    }

    @Test
    void aFileBecomesAModelWhenItIsWrittenAndStaysOneUntilItIsDeleted() throws IOException {
        write("m.json", "");
        assertThat(scan()).isEmpty();
        write("m.json", FOREST);
        assertThat(scan()).hasSize(1);
        write("m.json", "");
        assertThat(scan()).hasSize(1);

        Files.delete(root.resolve("m.json"));
        assertThat(scan()).isEmpty();
        write("m.json", "{}");
        assertThat(scan()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"_a/m.json", "_a/booster.model", "_a/model.txt"})
    void aCallerMayRegisterAForestOfAnyName(String path) throws IOException {
        write(path, FOREST);
        assertThat(repository.read(repository.findAt("m", path)))
                .map(ModelSource::runtime)
                .containsExactly("forest");
    }

    @Test
    void theTypeInModelYamlHoldsForEveryRuntime() throws IOException {
        write("m/1/model.onnx", "");
        write("m/2/model.ubj", "");
        write("m/model.yaml", "type: onnx");

        assertThat(scan()).map(source -> source.settings().type()).containsExactly("onnx", "onnx");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mlserver_xgboost.XGBoostModel   | .          | model.bst  | forest
            mlserver_xgboost.XGBoostModel   | ./trees.v2 | trees.v2   | forest
            mlserver_xgboost.XGBoostModel   | model.onnx | model.onnx | onnx
            mlserver_lightgbm.LightGBMModel | .          | model.bst  | forest
            ''                              | model.json | model.json | forest
            ''                              | .          | model.onnx | onnx
            """)
    void mlServersImplementationDecides(String implementation, String uri, String file, String runtime)
            throws IOException {
        for (String name : List.of("model.json", "model.bst", "model.onnx", "trees.v2")) {
            write("m/" + name, "");
        }
        write(
                "m/model-settings.json",
                "{\"implementation\": \"%s\", \"parameters\": {\"uri\": \"%s\"}}".formatted(implementation, uri));

        assertThat(scan()).singleElement().satisfies(source -> {
            assertThat(source.shownPath()).isEqualTo("m/" + file);
            assertThat(source.runtime())
                    .isEqualTo(runtime)
                    .isEqualTo(source.settings().type());
        });
    }

    @Test
    void mlServersParametersReachTheRuntime() throws IOException {
        write("m/model.json", "");
        write("m/model-settings.json", """
                {"implementation": "mlserver_xgboost.XGBoostModel",
                 "parameters": {"content_type": "pd", "extra": {"k": 1, "list": [1]}}}""");

        assertThat(scan().get(0).settings().imported()).satisfies(imported -> {
            assertThat(imported.parameters())
                    .isEqualTo(Map.of("implementation", "mlserver_xgboost.XGBoostModel", "k", "1"));
            assertThat(imported.contentType()).isEqualTo("pd");
            assertThat(imported.ignored()).allMatch(sentence -> sentence.contains("parameters.extra"));
        });
    }

    @ParameterizedTest
    @CsvSource({"xgboost_json,xgboost.json", "xgboost_ubj,xgboost.ubj", "xgboost,xgboost.model", "lightgbm,model.txt"})
    void filsModelTypeNamesTheFile(String type, String file) throws IOException {
        write("m/1/" + file, "");
        write(
                "m/config.pbtxt",
                "backend: 'fil' parameters { key: 'model_type' value { string_value: '" + type + "' }}");

        assertThat(scan()).singleElement().satisfies(source -> {
            assertThat(source.shownPath()).isEqualTo("m/1/" + file);
            assertThat(source.runtime()).isEqualTo("forest");
            assertThat(source.settings().imported().parameters())
                    .isEqualTo(Map.of("backend", "fil", "model_type", type));
            assertThat(source.settings().ignored()).isEmpty();
        });
    }

    private List<ModelSource> scan() throws IOException {
        List<ModelSource> sources = new ArrayList<>();
        repository.scan(name -> false, name -> List.of()).forEach(found -> sources.addAll(repository.read(found)));
        return sources;
    }

    private void write(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), text, ISO_8859_1);
    }
}
