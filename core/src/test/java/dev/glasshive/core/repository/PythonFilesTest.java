package dev.glasshive.core.repository;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.config.ModelSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which files of a repository are taken for Python models. */
class PythonFilesTest {
    private static final String FOREST = "{\"learner\":{\"attributes\":{},";

    @TempDir
    Path root;

    /** A file with a {@code ?} after its name holds notes. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            a.joblib b.PKL c.pickle d.cbm e.py model.py            | a.joblib b.PKL
            m/model.py m/model.json m/model.joblib                 | m/model.py
            m/model.cbm m/model.pickle m/model.pkl m/model.joblib  | m/model.joblib
            m/model.cbm m/model.pickle m/model.pkl                 | m/model.pkl
            m/model.cbm m/model.pickle                             | m/model.pickle
            m/model.cbm m/train.py m/model.json?                   | m/model.cbm
            m.pkl m.joblib                                         | m.joblib
            m/1/model.pkl m/2/model.py                             | m/1/model.pkl m/2/model.py
            m/MLmodel m/model.pkl m/model.json m/code/model.py     | m/MLmodel
            m/MLmodel m/model.py MLmodel a.mlmodel                 | m/model.py
            m/1/MLmodel m/1/model.pkl m/2/model.pkl                | m/1/MLmodel m/2/model.pkl
            """)
    void choosesTheModelAmongTheFilesOfItsName(String files, String served) throws IOException {
        assertThat(scan(files))
                .allSatisfy(source -> {
                    assertThat(source.problem()).isNull();
                    assertThat(source.runtime())
                            .isEqualTo("python")
                            .isEqualTo(source.settings().type());
                })
                .map(ModelSource::shownPath)
                .containsExactly(served.split(" "));
    }

    /** The first file is the export. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            m.onnx m.pkl m.joblib m/model.py
            m.ubj m/2/model.joblib
            m/model.onnx m/model.py m/model.pkl
            m/model.onnx m/MLmodel
            m/model.json m/model.joblib m.pkl
            m/1/model.onnx m/2/model.py m/3/model.pkl
            m/2/model.json m/model.py m/1/model.cbm
            m/1/model.onnx m/config.pbtxt? m/1/model.py m.pkl
            """)
    void whatAnExportWasMadeFromIsNoVersion(String files) throws IOException {
        assertThat(scan(files)).singleElement().satisfies(source -> {
            assertThat(source.shownPath()).isEqualTo(files.split(" ")[0]);
            assertThat(source.problem()).isNull();
        });
    }

    @Test
    void modelYamlCanPreferTheCodeToTheExport() throws IOException {
        write("m/model.yaml", "runtime: python");

        assertThat(scan("m/model.onnx m/model.py")).map(ModelSource::shownPath).containsExactly("m/model.py");
    }

    @Test
    void aPickleBesideTheTopFoldersDeclarationIsNoModelOfItsOwn() throws IOException {
        write("model-settings.json", "{\"name\": \"m\"}");

        assertThat(scan("net.onnx model.joblib")).map(ModelSource::shownPath).containsExactly("net.onnx");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mlserver_sklearn.SKLearnModel   | .          | model.pickle | python
            mlserver_sklearn.SKLearnModel   | iris.sav   | iris.sav     | python
            mlserver_sklearn.SKLearnModel   | model.onnx | model.onnx   | onnx
            mlserver_catboost.CatboostModel | .          | model.bin    | python
            models.Mine                     | model.onnx | model.onnx   | onnx
            models.OnnxModel                | .          | model.onnx   | onnx
            models.Mine                     | .          | model-settings.json | python
            models.Mine                     | gone.pt    | model-settings.json | python
            models.Mine                     | s3://b/a   | model-settings.json | python
            mlserver_mlflow.MLflowRuntime   | ./flow     | flow/MLmodel | python
            ''                              | flow       | flow/MLmodel | python
            ''                              | model.pkl  | model.pkl    | python
            ''                              | .          | model.onnx   | onnx
            """)
    void mlServersImplementationDecides(String implementation, String uri, String file, String runtime)
            throws IOException {
        declare(implementation, "'uri': '" + uri + "'");

        assertThat(
                        scan(
                                "m/model.pkl m/model.pickle m/iris.sav m/model.bin m/model.onnx m/flow/MLmodel m/flow/model.pkl"))
                .singleElement()
                .satisfies(source -> {
                    assertThat(source.shownPath()).isEqualTo("m/" + file);
                    assertThat(source.runtime())
                            .isEqualTo(runtime)
                            .isEqualTo(source.settings().type());
                });
    }

    @Test
    void mlServersParametersReachTheRuntime() throws IOException {
        declare(
                "mlserver_sklearn.SKLearnModel",
                "'content_type': 'str', 'environment_path': '../.env', 'extra': {'predict_fn': 'transform'}");

        assertThat(scan("m/model.joblib").get(0).settings()).satisfies(settings -> {
            assertThat(settings.imported().parameters())
                    .isEqualTo(Map.of(
                            "implementation",
                            "mlserver_sklearn.SKLearnModel",
                            "content_type",
                            "str",
                            "predict_fn",
                            "transform"));
            assertThat(settings.imported().contentType()).isEqualTo("str");
            assertThat(settings.python()).contains(root.resolve(".env/bin/python"));
            assertThat(settings.ignored()).isEmpty();
        });
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            mlserver_catboost.CatboostModel | 'uri': '.'                     | no model.cbm or model.bin
            mlserver_mlflow.MLflowRuntime   | 'uri': '.'                     | a folder with no MLmodel
            mlserver_mlflow.MLflowRuntime   | 'uri': 'model.pkl'             | takes a folder with an MLmodel
            ``                              | 'uri': 'model.py'              | has no implementation
            """)
    void whatIsNotSupportedIsRefusedByName(String implementation, String parameters, String problem)
            throws IOException {
        declare(implementation, parameters);

        assertThat(scan("m/model.pkl m/model.py"))
                .singleElement()
                .extracting(ModelSource::problem)
                .asString()
                .contains(problem);
    }

    @Test
    void aTarballIsFoundFromTheModelsFolderAndGivesWayToAnInterpreter() throws IOException {
        declare("models.Mine", "'environment_tarball': '../envs/e.tgz'");
        assertThat(scan("m/models.py").get(0).settings().environmentTarball()).contains(root.resolve("envs/e.tgz"));

        write("m/model.yaml", "python: /opt/python");
        assertThat(scan("m/models.py").get(0).settings().environmentTarball()).isEmpty();

        write("m/model.yaml", "");
        declare("models.Mine", "'environment_tarball': 'e.tgz', 'environment_path': '.env'");
        assertThat(scan("m/models.py").get(0).settings().environmentTarball()).isEmpty();
    }

    @Test
    void aScriptThatMlflowHasLoggedIsPartOfItsModel() throws IOException {
        write("m/MLmodel", "flavors:\n  python_function:\n    model_code_path: /home/a/model.py\n");

        assertThat(scan("m/model.py")).map(ModelSource::shownPath).containsExactly("m/MLmodel");
    }

    @Test
    void modelYamlCanPreferTheClassToTheOnnxFileThatItNames() throws IOException {
        declare("models.Mine", "'uri': 'net.onnx'");
        write("m/model.yaml", "runtime: python");

        assertThat(scan("m/net.onnx")).map(ModelSource::shownPath).containsExactly("m/model-settings.json");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'platform': 'mine'                          | OFF
            'max_batch_size': 8, 'max_batch_time': 0.01 | REQUESTED
            """)
    void aClassGetsAllSettingsButTheServers(String fields, ModelSettings.Batching batching) throws IOException {
        write(
                "m/model-settings.json",
                ("{'implementation': 'models.Mine', 'parallel_workers': 2, 'inputs': [{}], "
                                + "'parameters': {'content_type': 'x', 'extra': {'a': {'b': 1}}}, " + fields + "}")
                        .replace('\'', '"'));

        assertThat(scan("m/models.py").get(0).settings()).satisfies(settings -> {
            assertThat(settings.batching()).isEqualTo(batching);
            assertThat(settings.ignored()).containsExactly("model-settings.json: 'parallel_workers' is ignored");
        });
    }

    @Test
    void declaredTensorsReachABuiltInRuntimeAsJson() throws IOException {
        String inputs = "[{\"name\":\"a\",\"shape\":[-1,2],\"parameters\":{\"content_type\":\"datetime\"}}]";
        write(
                "m/model-settings.json",
                "{\"parameters\": {\"content_type\": \"base64\"}, \"outputs\": [], \"inputs\": " + inputs + "}");

        assertThat(scan("m/model.joblib").get(0).settings()).satisfies(settings -> {
            assertThat(settings.imported().parameters()).isEqualTo(Map.of("inputs", inputs, "content_type", "base64"));
            assertThat(settings.ignored()).isEmpty();
        });
    }

    @Test
    void tritonsPythonBackendIsRefused() throws IOException {
        write("m/config.pbtxt", "backend: 'python'");

        assertThat(scan("m/1/model.py"))
                .singleElement()
                .extracting(ModelSource::problem)
                .asString()
                .contains("the backend 'python' is not supported");
    }

    private void declare(String implementation, String parameters) throws IOException {
        write(
                "m/model-settings.json",
                "{'implementation': '%s', 'parameters': {%s}}"
                        .formatted(implementation, parameters)
                        .replace('\'', '"'));
    }

    private List<ModelSource> scan(String files) throws IOException {
        for (String file : files.split(" ")) {
            write(file.replace("?", ""), file.endsWith("?") ? "" : FOREST);
        }
        Repository repository = new Repository(root);
        List<ModelSource> sources = new ArrayList<>();
        repository.scan(name -> false, name -> List.of()).forEach(found -> sources.addAll(repository.read(found)));
        return sources;
    }

    private void write(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), text);
    }
}
