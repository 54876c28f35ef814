package dev.glasshive.core.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ModelSettingsTest {
    @TempDir
    Path folder;

    private final List<String> notices = new ArrayList<>();

    @Test
    void readsEveryKey() throws IOException {
        ModelSettings settings = read("""
                type: fraud
                runtime: onnx
                python: ./env/bin/python
                inputs: strict
                batching: on
                max_batch_rows: 8
                max_batch_delay: 250us
                max_queue: 3
                timeout: 6m
                max_concurrency: 4
                max_rate: 0.5
                memory: 300m
                pinned: true
                replicas: 2
                metrics: {labels: [model, type], pinned: true}
                """);

        assertThat(settings)
                .isEqualTo(new ModelSettings(
                        "fraud",
                        Optional.of("onnx"),
                        Optional.of(folder.resolve("env/bin/python")),
                        true,
                        ModelSettings.Batching.ON,
                        8,
                        Duration.ofNanos(250_000),
                        3,
                        new ModelSettings.Limits(Optional.of(4), Optional.of(0.5)),
                        Optional.of(Duration.ofMinutes(6)),
                        OptionalLong.of(300 << 20),
                        true,
                        2,
                        new ModelSettings.Metrics(Optional.of(List.of("model", "type")), true),
                        Objective.NONE,
                        Optional.empty(),
                        Optional.empty(),
                        ImportedSettings.NOTHING));
        assertThat(notices).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "'pinned: true', true",
        "'\uFEFFpinned:  Yes', true",
        "'# pinned: true', false",
        "'  pinned: true', false",
        "'pinned: false', false"
    })
    void aPinIsSalvagedFromAFileWithAMistake(String line, boolean pinned) throws IOException {
        Files.writeString(folder.resolve("model.yaml"), line + "\n[");

        assertThat(ModelSettings.DEFAULTS.salvaged(folder).pinned()).isEqualTo(pinned);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "# nothing\n", "---\n", "\uFEFFmax-queue: '1024'\r\nreplicas: 1\r\n"})
    void theseMeanTheDefaults(String text) throws IOException {
        assertThat(read(text)).isEqualTo(ModelSettings.DEFAULTS);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            max_batch_size: 8          | line 1: unknown key 'max_batch_size'; the keys are type,
            metrics: {label: a}        | unknown key 'label'
            metrics: {labels: [name]}  | labels: expected none, or some of model,
            type: __other__            | other than __other__
            type: a\\ntype: b          | line 2: type is given twice
            max_batch_delay: 5         | max_batch_delay: expected a duration with its unit
            timeout: 0s                | above 0
            max_queue: 0               | a whole number from 1
            max_queue:                 | a whole number from 1
            max_queue:8                | a space after the colon
            max_queue: [1]             | a single value
            batching: sometimes        | auto, on or off
            python: ''                 | python: expected a path
            memory: much               | a size such as
            type: [a                   | not valid YAML
            type: a\\n---\\ntimeout: 1s | line 2
            """)
    void aMistakeIsOneLineThatNamesIt(String text, String message) {
        assertThatThrownBy(() -> read(text.replace("\\n", "\n")))
                .isInstanceOf(SettingsException.class)
                .hasMessageStartingWith("model.yaml")
                .hasMessageContaining(message)
                .hasMessageNotContaining("\n");
    }

    @ParameterizedTest
    @CsvSource({"512, 512", "512m, 536870912", "2GiB, 2147483648", "1.5 KB, 1536"})
    void sizesArePowersOfTwo(String text, long bytes) {
        assertThat(Values.size(text, Long.MAX_VALUE)).isEqualTo(bytes);
    }

    private ModelSettings read(String text) throws IOException {
        Files.writeString(folder.resolve("model.yaml"), text);
        ModelSettings settings = ModelSettings.DEFAULTS.overriddenIn(folder, folder);
        notices.addAll(settings.ignored());
        return settings;
    }
}
