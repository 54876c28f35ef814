package dev.glasshive.core.repository;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.YamlMapping;
import dev.glasshive.core.execution.verify.MergePolicy;
import dev.glasshive.core.execution.verify.MergeVerdict;
import dev.glasshive.core.repository.source.FolderSource;
import dev.glasshive.inference.Signature;
import dev.glasshive.worker.host.ModelFacts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModelDefaultsTest {
    private static final String DEFAULTS = """
            model_defaults:
              timeout: 3s
              max_queue: 7
              max_batch_rows: 9
              max_batch_delay: 2ms
              max_rate: 50
              python: env/bin/python
              metrics: {labels: [model]}
            """;

    @TempDir
    Path root;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            m.onnx         | other.md              | ''
            m/1/model.onnx | other.md              | ''
            m/model.py     | m/model.yaml          | max_concurrency: 2
            m/1/model.onnx | m/config.pbtxt        | backend: "onnxruntime"
            m/model.onnx   | m/model-settings.json | {}
            """)
    void everyLayoutGetsThem(String model, String settingsFile, String text) throws IOException {
        write(model, "");
        write(settingsFile, text);

        ModelSettings settings = read(DEFAULTS).settings();

        assertThat(settings.timeout()).hasValue(Duration.ofSeconds(3));
        assertThat(List.of(settings.maxQueue(), settings.maxBatchRows())).containsExactly(7, 9);
        assertThat(settings.limits().maxRate()).hasValue(50.0);
        assertThat(settings.python()).hasValue(root.resolve("env/bin/python"));
        assertThat(settings.metrics().labels()).hasValue(List.of("model"));
        assertThat(settings.type()).isEqualTo(model.endsWith(".py") ? "python" : "onnx");
        assertThat(settings.ignored()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            m/model.yaml          | {max_queue: 5, batching: off}                         | 5 9 0 OFF
            m/config.pbtxt        | max_batch_size: 4 dynamic_batching { max_queue_delay_microseconds: 5000 default_queue_policy { max_queue_size: 3 } } | 3 4 5 AUTO
            m/config.pbtxt        | max_batch_size: 4 dynamic_batching { }                | 7 4 2 AUTO
            m/model-settings.json | {"max_batch_size": 0, "parameters": {"uri": "1"}}     | 7 9 0 OFF
            """)
    void aModelsOwnFileWins(String settingsFile, String text, String queueRowsDelayAndMode) throws IOException {
        write("m/1/model.onnx", "");
        write(settingsFile, text);

        ModelSettings settings = read(DEFAULTS + "  batching: on").settings();

        assertThat(settings.maxQueue() + " " + settings.maxBatchRows() + " "
                        + settings.maxBatchDelay().toMillis() + " " + settings.batching())
                .isEqualTo(queueRowsDelayAndMode);
        assertThat(settings.ignored()).isEmpty();
    }

    @Test
    void aPackedEnvironmentWinsOverTheDefaultInterpreter() throws IOException {
        write("m/model.joblib", "");
        write("m/model-settings.json", """
                {"implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"environment_tarball": "env.tar"}}""");

        assertThat(read(DEFAULTS).settings().environmentTarball()).hasValue(root.resolve("m/env.tar"));
    }

    @ParameterizedTest
    @CsvSource({"auto, CHECKING", "on, ON"})
    void aDefaultDoesNotVouchForAPythonClass(String mode, MergePolicy.State withoutDoubt) throws IOException {
        write("m/model.py", "");
        String defaults = "model_defaults: {batching: " + mode + "}";

        assertThat(mergeState(read(defaults), Optional.of("it may have side effects")))
                .isEqualTo(MergePolicy.State.OFF);
        assertThat(mergeState(read(defaults), Optional.empty())).isEqualTo(withoutDoubt);
        write("m/model.yaml", "batching: " + mode);
        assertThat(mergeState(read(defaults), Optional.of("it may have side effects")))
                .isEqualTo(withoutDoubt);
    }

    @Test
    void aModelWithAMistakeInItsFileIsStillPinnedByDefault() throws IOException {
        write("m/model.onnx", "");
        write("m/model.yaml", "replica: 2");

        ModelSource source = read("model_defaults: {pinned: true}");

        assertThat(List.of(source.hasBadSettings(), source.settings().pinned())).containsOnly(true);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            runtime: onnx     | runtime cannot be a default
            memory: 1g        | memory cannot be a default
            max_queu: 1       | unknown key 'max_queu'
            timeout: soon     | timeout: expected
            metrics: {x: 1}   | unknown key 'x'
            """)
    void aMistakeNamesItsLine(String line, String message) {
        assertThatThrownBy(() -> read("model_defaults:\n  replicas: 1\n  " + line))
                .isInstanceOf(SettingsException.class)
                .hasMessageStartingWith("glasshive.yaml, line 3: " + message);
    }

    private static MergePolicy.State mergeState(ModelSource source, Optional<String> hazard) {
        ModelFacts facts = new ModelFacts(new Signature(List.of(), List.of()), Map.of(), hazard, new FileStamp(""), 0);
        return MergePolicy.of(source, facts, new MergeVerdict("m")).state();
    }

    private ModelSource read(String serverFile) throws IOException {
        write("glasshive.yaml", serverFile);
        ModelDefaults defaults =
                ModelDefaults.read(YamlMapping.read(root, root, "glasshive", List.of(ModelDefaults.KEY)), root);
        Repository repository = new Repository(new FolderSource(root), defaults);
        return repository.read(repository.find("m")).get(0);
    }

    private void write(String path, String text) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), text);
    }
}
