package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.TestFramework;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Checks a server that has started on the state that the last release wrote. The README in {@link #FOLDER} lists that state. */
public final class ReleasedState {
    public static final Path FOLDER = Path.of("src/test/resources/released");

    private ReleasedState() {}

    public static void writeModels(Path repository) throws IOException {
        Models.times(2).write(repository.resolve("two.onnx"));
        Models.times(3).write(repository.resolve("three/1/model.onnx"));
        Models.times(4).write(repository.resolve("three/2/model.onnx"));
        Models.times(5).write(repository.resolve("five.onnx"));
        Models.times(6).write(repository.resolve("_team/six.onnx"));
    }

    public static void assertIntact(Glasshive server) {
        Await.value(() -> server.ops().get("/api/v1/vmodels").json(), Rest.parse(Rest.json("""
                {'vmodels':[
                  {'name':'canary','active':'two','target':'three','state':'TRANSITIONING','canary_percent':25,'splitting':true},
                  {'name':'moved','active':'three','active_version':'2','target':'three','target_version':'2',
                   'previous':'three','previous_version':'1','state':'DEFINED'},
                  {'name':'owned','active':'six','target':'six','state':'DEFINED','framework':'team'},
                  {'name':'plain','active':'two','target':'two','state':'DEFINED'}]}""")));
        assertThat(answers(server, "plain", "moved", "owned", "six"))
                .containsExactly("[2.0]", "[4.0]", "[6.0]", "[6.0]");
        assertThat(Stream.generate(() -> answer(server, "canary")).limit(100))
                .containsOnly("[2.0]", "[4.0]")
                .filteredOn("[4.0]"::equals)
                .hasSize(25);
        assertThat(server.ops().get("/api/v1/models/five").json().path("state").asText())
                .isEqualTo("unloaded");
        assertThat(server.ops().get(TestFramework.PATH).json().findValuesAsText("name"))
                .containsExactly("team");
    }

    /** Changes an entry of each kind. The framework subscribes with the id and the secret that the release gave it. */
    public static void change(Glasshive server, String frameworkId, String secret) {
        Rest ops = server.ops();
        assertThat(List.of(
                        ops.send("DELETE", "/api/v1/vmodels/plain", ""),
                        ops.send("PUT", "/api/v1/vmodels/canary", "{\"target\":\"three\"}"),
                        ops.post("/api/v1/vmodels/moved/rollback", ""),
                        server.rest().post("/v2/repository/models/five/load", "")))
                .map(Rest.Reply::status)
                .containsOnly(200);
        try (TestFramework team = new TestFramework(ops, "'id':'" + frameworkId + "','secret':'" + secret + "'")) {
            team.must("DELETE_VMODEL", "'name':'owned'");
            team.must("UNREGISTER_MODEL", "'name':'six'");
        }
    }

    public static void assertChanged(Glasshive server) {
        Await.value(() -> answers(server, "moved", "five"), List.of("[3.0]", "[5.0]"));
        Await.value(
                () -> server.ops()
                        .get("/api/v1/vmodels/canary")
                        .json()
                        .path("active")
                        .asText(),
                "three");
        assertThat(answers(server, "plain", "owned", "six")).allMatch(answer -> answer.startsWith("404"));
    }

    private static List<String> answers(Glasshive server, String... names) {
        return Stream.of(names).map(name -> answer(server, name)).toList();
    }

    private static String answer(Glasshive server, String name) {
        return server.rest().infer(name, Rest.input("FP32", "[1,1]", "[1]")).data();
    }
}
