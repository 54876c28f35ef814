package dev.glasshive.cli;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** {@code glasshive check}, and models that need something of the machine. */
class CheckIT {
    @TempDir
    Path repository;

    @Test
    void eachModelGetsItsVerdictAndAnUnsupportedOneFailsTheCommand() throws IOException {
        Stream.of("good/1", "gpu/1", "stateful/1")
                .forEach(folder -> Models.times(2).write(repository.resolve(folder + "/model.onnx")));
        Files.writeString(repository.resolve("gpu/config.pbtxt"), "instance_group { kind: KIND_GPU }");
        assertThat(Glasshive.outputOf(0, "check", repository, "--workers", "0"))
                .contains(
                        "[1/3] good version 1: served\n    runtime: onnx\n",
                        "instance_group is ignored",
                        "2 served, 1 served with ignored settings, 0 unsupported");

        Files.writeString(repository.resolve("stateful/config.pbtxt"), "sequence_batching {}");
        String output = Glasshive.outputOf(1, "check", repository, "--json");

        assertThat(Rest.parse(output.substring(output.indexOf("{\"models")))
                        .path("models")
                        .valueStream()
                        .map(model -> model.path("status").asText()))
                .containsExactly("served", "served_with_ignored_settings", "unsupported");
    }

    @Test
    void aFolderWithNothingToServeFailsTheCommand() throws IOException {
        assertThat(Glasshive.outputOf(1, "check", repository, "--workers", "0")).contains("holds no model");

        Files.writeString(repository.resolve("churn.pkl"), "");
        assertThat(Glasshive.outputOf(1, "check", repository, "--workers", "0"))
                .contains("[1/1] churn version 1: unsupported", "churn.pkl", "--python", "1 unsupported");
    }

    @Test
    @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
    void aCustomOperatorRunsOnceItsLibraryIsListed(@TempDir Path libraries) throws IOException {
        new OnnxGraph()
                .input("x", BYTES, ANY)
                .node("ai.onnx.contrib.StringUpper", "x", "y")
                .output("y", BYTES, ANY)
                .write(repository.resolve("upper.onnx"));
        Path library = libraries.resolve("libortextensions.so");
        try (InputStream packed = getClass()
                .getResourceAsStream(
                        "/ai/onnxruntime/extensions/native/linux-x64/libonnxruntime_extensions4j_jni.so")) {
            Files.copy(packed, library);
        }

        assertThat(Glasshive.outputOf(1, "check", repository, "--workers", "0"))
                .contains("StringUpper", "--custom-ops");
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--custom-ops", library)) {
            assertThat(server.rest()
                            .infer("upper", input(BYTES, "[1]", "['bee']"))
                            .data())
                    .isEqualTo(json("['BEE']"));
        }
    }

    @Test
    void modelDefaultsApply(@TempDir Path models) throws IOException {
        Models.times(2).write(models.resolve("m.onnx"));
        Files.writeString(models.resolve("glasshive.yaml"), "model_defaults:\n  replicas: 2\n");

        assertThat(Glasshive.outputOf(0, "check", models, "--workers", 0)).contains("replicas is 2");
    }
}
