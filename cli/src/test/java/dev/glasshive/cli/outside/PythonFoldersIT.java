package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What lies beside a Python model: its weights, the files that it writes, and its packed environment. */
class PythonFoldersIT {
    /** Answers with the number in a file, after running a statement at each load and another at each request. */
    private static final String MODEL = """
            class Model:
                def __init__(self, context):
                    print("loading", context.folder.name)
                    self.folder = context.folder
                    self.number = int((context.folder / "a/b/c/d/weights").read_text())
                    %s

                def predict(self, inputs):
                    %s
                    return {"y": [self.number]}
            """;

    /** Packs a virtual environment with a program {@code number} that prints the second argument. */
    private static final String PACK = """
            import os, pathlib, sys, tarfile, tempfile, venv
            with tempfile.TemporaryDirectory() as folder:
                venv.create(folder, system_site_packages=True, symlinks=True)
                program = pathlib.Path(folder, "bin/number")
                program.write_text("#!/bin/sh\\necho " + sys.argv[2])
                program.chmod(0o755)
                with tarfile.open(folder + ".tgz", "w:gz") as tar:
                    tar.add(folder, ".")
                pathlib.Path(sys.argv[1]).write_bytes(pathlib.Path(folder + ".tgz").read_bytes())
                os.remove(folder + ".tgz")
            """;

    /** Pickles an estimator that answers with what that program prints. */
    private static final String ESTIMATOR = """
            import subprocess, numpy
            class Number:
                def predict(self, x):
                    return numpy.array([int(subprocess.check_output("number"))])
            """;

    @TempDir
    Path repository;

    @Test
    void changedWeightsAreLoadedAndBadOnesLeaveTheModelServing() throws IOException {
        writeModel("m", "pass", "pass");
        try (Glasshive server = serve()) {
            assertThat(infer(server, "m").data()).isEqualTo("[1]");

            write("m/a/b/c/d/weights", "22");
            Await.value(() -> infer(server, "m").data(), "[22]");

            write("m/a/b/c/d/weights", "no number");
            server.program().awaitOutput("ValueError");
            assertThat(infer(server, "m").data()).isEqualTo("[22]");
        }
    }

    @Test
    void aChangedModuleOfAClassIsLoaded() throws IOException {
        String code = """
                from mlserver import MLModel
                from mlserver.types import InferenceResponse, ResponseOutput
                class Mine(MLModel):
                    async def predict(self, payload):
                        output = ResponseOutput(name="y", shape=[1], datatype="INT64", data=[%d])
                        return InferenceResponse(model_name=self.name, outputs=[output])
                """;
        write("m/model-settings.json", "{\"implementation\": \"models.Mine\"}");
        write("m/models.py", code.formatted(1));
        try (Glasshive server = serve()) {
            assertThat(infer(server, "m").data()).isEqualTo("[1]");

            write("m/models.py", code.formatted(22));

            Await.value(() -> infer(server, "m").data(), "[22]");
        }
    }

    @Test
    void aModelThatWritesIntoItsFolderDoesNotKeepLoading() throws IOException {
        writeModel("writer", "(self.folder / 'zcache').write_text('x')", "(self.folder / 'run.log').write_text('x')");
        write("writer/zcache", "");
        write("writer/run.log", "");
        write("writer/model.yaml", "replicas: 2");
        writeModel("clock", "pass", "pass");
        try (Glasshive server = serve()) {
            assertThat(infer(server, "writer").data()).isEqualTo("[1]");
            server.program().awaitOutput("its loads write 'zcache'");
            passScans(server);
            Await.value(
                    () -> workers(server).findValues("model_names").toString().split("writer", -1).length - 1, 2);
            passScans(server);
            int loads = server.program().output().split("loading writer", -1).length;

            assertThat(infer(server, "writer").data()).isEqualTo("[1]");
            write("writer/zcache", "by a later load");
            passScans(server);

            assertThat(server.program().output().split("loading writer", -1)).hasSize(loads);
            write("writer/a/b/c/d/weights", "22");
            Await.value(() -> infer(server, "writer").data(), "[22]");
        }
    }

    @Test
    void whatAFailedLoadWritesDoesNotEndThePause() throws IOException {
        String failing = "print('writing', self.folder.name); (self.folder / 'zcache').write_text('x'); 1 / 0";
        writeModel("pinned", failing, "pass");
        write("pinned/model.yaml", "pinned: true");
        writeModel("updated", "pass", "pass");
        writeModel("clock", "pass", "pass");
        long start = System.nanoTime();
        try (Glasshive server = serve()) {
            assertThat(infer(server, "updated").data()).isEqualTo("[1]");
            writeModel("updated", failing, "pass");
            server.program().awaitOutput("writing updated");
            for (int round = 0; round < 4; round++) {
                passScans(server);
            }

            String log = server.program().output();
            // The pauses of 2, 4, 8... seconds allow a load at 0, 2, 6, 14... seconds.
            int allowed = (int) (Math.log((System.nanoTime() - start) / 1e9 + 2) / Math.log(2));
            assertThat(log.split("writing pinned", -1).length - 1).isBetween(1, allowed);
            assertThat(log.split("writing updated", -1).length - 1).isBetween(1, allowed);
            writeModel("pinned", "pass", "pass");
            writeModel("updated", "self.number = 22", "pass");
            Await.value(() -> infer(server, "pinned").data(), "[1]");
            Await.value(() -> infer(server, "updated").data(), "[22]");
        }
    }

    @Test
    void theFolderCountsForTheSizeBeforeTheFirstLoad() throws IOException {
        writeModel("large", "pass", "pass");
        writeModel("small", "pass", "pass");
        for (String file : new String[] {"large/weights.bin", "small/_training/data.bin"}) {
            write(file, "");
            try (RandomAccessFile sparse =
                    new RandomAccessFile(repository.resolve(file).toFile(), "rw")) {
                sparse.setLength(2L << 30);
            }
        }
        try (Glasshive server = serve()) {
            assertThat(infer(server, "large").error()).contains("--memory");
            assertThat(infer(server, "small").data()).isEqualTo("[1]");
            assertThat(server.program().output()).doesNotContain("loading large");
        }
    }

    @Test
    void aTarballMayBeReplacedMoreOftenThanThereAreInterpreters() throws IOException {
        declare("m", "../_env.tar.gz");
        declare("twin", "../_env.tar.gz");
        pack("_env.tar.gz", 0);
        Path temporary;
        try (Glasshive server = serve()) {
            for (int number = 0; number < 10; number++) {
                if (number > 0) {
                    pack("_env.tar.gz", number);
                }
                Await.value(() -> infer(server, "m").data(), "[" + number + "]");
                Await.value(() -> infer(server, "twin").data(), "[" + number + "]");
            }
            assertThat(server.program().output().split("is unpacked in", -1)).hasSize(11);
            assertThat(server.program().output()).doesNotContain("at most 8");
            temporary = Path.of(server.find("is unpacked in (\\S+)/env-"));

            await().atMost(Duration.ofMinutes(2)).until(() -> workers(server).size() == 1);
            Await.value(() -> temporary.toFile().list((folder, name) -> name.startsWith("env-")).length, 1);
            Await.value(() -> server.program().children().count(), 1L);
            assertThat(infer(server, "m").data()).isEqualTo("[9]");

            server.program().signal("TERM");
            assertThat(server.program().awaitExit()).isZero();
        }
        assertThat(temporary).doesNotExist();
    }

    @Test
    void aBadTarballFailsOnlyItsModel() throws IOException {
        declare("sound", "env.tar.gz");
        pack("sound/env.tar.gz", 7);
        declare("missing", "env.tar.gz");
        declare("text", "env.tar.gz");
        write("text/env.tar.gz", "no archive");

        assertThat(Glasshive.outputOf(1, "check", repository, "--workers", 0))
                .contains("--python")
                .doesNotContain("unpacked");
        assertThat(Glasshive.outputOf(1, "check", repository, "--workers", 0, "--python", "python"))
                .contains(
                        "1 served,",
                        "missing/env.tar.gz cannot be unpacked: it does not exist",
                        "it is not a tar file");
        try (Glasshive server = serve()) {
            assertThat(infer(server, "missing").error()).endsWith("it does not exist");
            assertThat(infer(server, "sound").data()).isEqualTo("[7]");

            pack("missing/env.tar.gz", 8);
            Await.value(() -> infer(server, "missing").status(), 200);
        }
    }

    /** Returns once the server has followed several changes in a row, and so any change that came before them. */
    private void passScans(Glasshive server) throws IOException {
        for (int number : new int[] {22, 333, 1}) {
            write("clock/a/b/c/d/weights", Integer.toString(number));
            Await.value(() -> infer(server, "clock").data(), "[" + number + "]");
        }
    }

    private void writeModel(String name, String atLoad, String atRequest) throws IOException {
        write(name + "/model.py", MODEL.formatted(atLoad, atRequest));
        write(name + "/a/b/c/d/weights", "1");
    }

    private void declare(String name, String tarball) throws IOException {
        write(name + "/steps.py", ESTIMATOR);
        write(name + "/model.pkl", "csteps\nNumber\n(tR.");
        write(
                name + "/model-settings.json",
                "{'implementation': 'mlserver_sklearn.SKLearnModel', 'parameters': {'environment_tarball': '%s'}}"
                        .formatted(tarball)
                        .replace('\'', '"'));
    }

    private void pack(String file, int number) throws IOException {
        Program.outputOf("python", "-c", PACK, repository.resolve(file), number);
    }

    private void write(String file, String text) throws IOException {
        Files.createDirectories(repository.resolve(file).getParent());
        Files.writeString(repository.resolve(file), text);
    }

    private Glasshive serve() throws IOException {
        return Glasshive.start(
                Map.of(),
                "serve",
                repository,
                "--workers",
                0,
                "--python",
                "python",
                "--python-workers",
                2,
                "--memory",
                "1g",
                "--poll-interval",
                "100ms");
    }

    private static Rest.Reply infer(Glasshive server, String model) {
        return server.rest().infer(model, Rest.input(INT64, "[1,1]", "[0]"));
    }

    private static JsonNode workers(Glasshive server) {
        return server.ops().get("/api/v1/workers").json().path("workers");
    }
}
