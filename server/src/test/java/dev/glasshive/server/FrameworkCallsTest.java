package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.model.catalog.StoreTable;
import dev.glasshive.core.state.SqliteStore;
import dev.glasshive.core.state.Store;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.TestFramework;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FrameworkCallsTest extends FrameworksTestBase {
    @Test
    void aFrameworkDrivesItsModelsAndIsToldWhatHappens() {
        server.labels = "model,framework";
        server.start();
        TestFramework team = subscribe("'name':'team'");

        team.register("a", "_team/two.onnx");
        team.register("b", "_team/three.onnx");
        team.must("ENSURE_LOADED", "'name':'a'");
        team.await("MODEL_UPDATE a loaded");
        team.must("SET_VMODEL", "'name':'prod','target':'a'");
        assertThat(answer("prod")).isEqualTo("[2.0]");
        assertRefused(team.call("UNREGISTER_MODEL", "'name':'a'"), 409, "'prod'");
        team.must("DELETE_VMODEL", "'name':'prod'");
        team.must("UNREGISTER_MODEL", "'name':'a'");

        team.await("MODEL_UPDATE a unregistered");
        assertThat(team.summaries())
                .containsExactly(
                        "SUBSCRIBED",
                        "MODEL_UPDATE a cold",
                        "MODEL_UPDATE b cold",
                        "MODEL_UPDATE a loading",
                        "MODEL_UPDATE a loaded",
                        "VMODEL_UPDATE prod DEFINED",
                        "VMODEL_UPDATE prod DELETED",
                        "MODEL_UPDATE a unregistered");
        assertThat(answer("a")).startsWith("404");
        assertThat(server.ops
                        .scrape()
                        .value("glasshive_model_requests_total", "model", "a", "framework", "team", "outcome", "ok"))
                .isOne();
        assertThat(tally("events", team))
                .isEqualTo(Map.of("subscribed", 1.0, "model_update", 5.0, "vmodel_update", 2.0));
        assertThat(tally("calls", team))
                .isEqualTo(Map.of(
                        "subscribe",
                        1.0,
                        "register_model",
                        2.0,
                        "ensure_loaded",
                        1.0,
                        "set_vmodel",
                        1.0,
                        "delete_vmodel",
                        1.0,
                        "unregister_model",
                        1.0));
    }

    @Test
    void reconcileReplaysThePresentStateOfWhatItOwns() {
        Models.times(1).write(repository.resolve("_team/m/1/model.onnx"));
        Models.times(2).write(repository.resolve("_team/m/2/model.onnx"));
        server.with("scanned", Models.times(1)).start();
        TestFramework team = subscribe("'name':'team'");
        team.register("m", "_team/m/");
        team.must("SET_VMODEL", "'name':'prod','target':'scanned'");
        answer("m");
        team.await("MODEL_UPDATE m loaded");
        team.events.clear();

        assertThat(team.post("{'type':'RECONCILE','framework_id':'" + team.id + "'}")
                        .text())
                .isEqualTo(Rest.json("{'models':['m'],'vmodels':['prod']}"));

        Await.value(
                team::summaries, List.of("MODEL_UPDATE m cold", "MODEL_UPDATE m loaded", "VMODEL_UPDATE prod DEFINED"));
        assertThat(team.events).allMatch(event -> event.findValue("reconciled").asBoolean() && !event.has("sequence"));
    }

    @Test
    void aFailureIsToldOnceAndTheModelFollowsItsFiles() throws IOException {
        server.watching = true;
        server.withFile("_team/m/model.onnx", "junk").start();
        TestFramework team = subscribe("'name':'team'");

        team.register("m", "_team/m/model.onnx");
        assertThat(team.await("FAILURE m").path("reason").asText()).contains("_team/m/model.onnx", "not an ONNX model");
        server.look(3);
        server.with("_team/m", Models.times(4), "pinned: true");
        server.lookUntil(() -> server.state("m"), "loaded");
        assertThat(team.summaries()).containsOnlyOnce("FAILURE m");

        Files.delete(repository.resolve("_team/m/model.onnx"));
        server.lookUntil(() -> server.report("m").path("update_error").asText().contains("is no file or folder"), true);
        assertThat(answer("m")).isEqualTo("[4.0]");
    }

    @Test
    void aFileThatWasRegisteredUnderItsOwnNameIsScannedOnceItIsUnregistered() {
        server.watching = true;
        server.start();
        TestFramework team = subscribe("'name':'team'");
        Models.times(2).write(repository.resolve("top.onnx"));
        team.register("top", "top.onnx");
        server.look(3);

        team.must("UNREGISTER_MODEL", "'name':'top'");

        server.lookUntil(() -> answer("top"), "[2.0]");
    }

    @Test
    void aFrameworkChangesOnlyWhatItOwnsAndTheOperatorAnything() {
        server.with("scanned", Models.times(1)).start().setVModel("operators", "'target':'scanned'");
        TestFramework owner = subscribe("'name':'owner'");
        TestFramework other = subscribe("'name':'other'");
        owner.register("m", "_team/two.onnx");
        owner.register("m", "_team/two.onnx");
        owner.must("SET_VMODEL", "'name':'v','target':'m'");

        assertRefused(other.call("UNREGISTER_MODEL", "'name':'m'"), 403, "another framework");
        assertRefused(other.call("UNREGISTER_MODEL", "'name':'scanned'"), 403, "the operator");
        assertRefused(other.call("ENSURE_LOADED", "'name':'m'"), 403, "another framework");
        assertRefused(other.call("SET_VMODEL", "'name':'v','target':'scanned'"), 403, "another framework");
        assertRefused(other.call("DELETE_VMODEL", "'name':'operators'"), 403, "the operator");
        for (String taken : List.of("m", "v", "scanned")) {
            assertRefused(
                    other.call("REGISTER_MODEL", "'name':'" + taken + "','path':'_team/two.onnx'"), 409, "is taken");
        }
        assertRefused(owner.call("REGISTER_MODEL", "'name':'m','path':'_team/three.onnx'"), 409, "another path");
        assertThat(tally("calls", other)).isEqualTo(Map.of("subscribe", 1.0));

        assertThat(server.setVModel("v", "'target':'scanned'")
                        .json()
                        .path("framework")
                        .asText())
                .isEqualTo("owner");
        Await.value(() -> server.unload("m").status(), 200);
        assertRefused(owner.call("ENSURE_LOADED", "'name':'m'"), 409, "was unloaded");
        assertThat(server.ops.send("DELETE", "/api/v1/models/m", "").status()).isEqualTo(200);
        assertRefused(server.ops.send("DELETE", "/api/v1/models/scanned", ""), 409, "goes when its files do");
        owner.await("MODEL_UPDATE m unregistered");
        assertThat(other.summaries()).containsExactly("SUBSCRIBED");
    }

    @Test
    void aPathCannotLeaveTheRepository(@TempDir Path outside) throws IOException {
        Path secret = Models.times(9).write(outside.resolve("model.onnx"));
        Files.createSymbolicLink(repository.resolve("_team/file.onnx"), secret);
        Files.createSymbolicLink(repository.resolve("_team/folder"), outside);
        Files.createSymbolicLink(
                Files.createDirectory(repository.resolve("_team/versions")).resolve("1"), outside);
        Files.createSymbolicLink(
                Models.times(1)
                        .write(repository.resolve("_team/yaml/model.onnx"))
                        .resolveSibling("model.yaml"),
                secret);
        Path inside = Files.createSymbolicLink(repository.resolve("_team/inside.onnx"), Path.of("two.onnx"));
        server.start();
        TestFramework team = subscribe("'name':'team'");

        for (String path : List.of(
                secret.toString(),
                repository.relativize(secret).toString(),
                "_team/../_team/two.onnx",
                "",
                ".",
                "/",
                "a\\u0000",
                "absent",
                "_team",
                "_team/file.onnx",
                "_team/folder",
                "_team/folder/model.onnx",
                "_team/versions",
                "_team/yaml")) {
            assertRefused(team.call("REGISTER_MODEL", "'name':'m','path':'" + path + "'"), 400, "the path");
        }

        team.register("m", "_team/inside.onnx");
        Files.delete(inside);
        Files.createSymbolicLink(inside, secret);
        assertThat(answer("m")).startsWith("503").containsAnyOf("leads out of the repository", "the file is gone");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'type':'LAUNCH','framework_id':'ID'}                                              | unknown type 'LAUNCH'
            {'framework_id':'ID'}                                                              | type is missing
            {'type':'RECONCILE'}                                                               | framework_id is missing
            {'type':'RECONCILE','framework_id':{'value':'ID'}}                                 | expected a string, found an object
            {'type':'RECONCILE','framework_id':'nobody'}                                       | no framework 'nobody'
            {'type':'TEARDOWN','framework_id':'ID','teardown':{'keep':true}}                   | unknown field 'teardown.keep'
            {'type':'REGISTER_MODEL','framework_id':'ID'}                                      | register_model.name is missing
            {'type':'REGISTER_MODEL','framework_id':'ID','set_vmodel':{}}                      | unknown field 'set_vmodel'
            {'type':'REGISTER_MODEL','framework_id':'ID','register_model':[]}                  | expected an object, found a list
            {'type':'REGISTER_MODEL','framework_id':'ID','register_model':{'name':'a/b','path':'x'}} | cannot be a model's name
            {'type':'SUBSCRIBE','subscribe':{}}                                                | subscribe.name is missing
            {'type':'SUBSCRIBE','subscribe':{'name':'__other__'}}                              | cannot be a framework's name
            {'type':'SUBSCRIBE','subscribe':{'name':'a','failover_timeout_seconds':-1}}        | a number of seconds
            {'type':'SUBSCRIBE','subscribe':{'name':'a','secret':'mine'}}                      | needs its subscribe.id
            {'type':'RECONCILE','framework_id':'ID'                                            | not valid JSON
            """)
    void aMalformedCallNamesItsCauseAndIsNotCounted(String body, String words) {
        server.start();
        TestFramework team = subscribe("'name':'team'");

        assertRefused(team.post(body.replace("ID", team.id)), 400, words);

        assertThat(server.ops.scrape().sum("glasshive_framework_calls_total")).isOne();
    }

    @Test
    void teardownRemovesItsModelsButOneThatAnothersVModelUses() {
        server.labels = "model,framework";
        server.start();
        TestFramework team = subscribe("'name':'team'");
        team.register("own", "_team/two.onnx");
        team.register("shared", "_team/three.onnx");
        team.must("SET_VMODEL", "'name':'its','target':'own'");
        server.setVModel("theirs", "'target':'shared'");

        team.must("TEARDOWN", "");

        assertThat(team.ended.join()).isTrue();
        assertThat(team.summaries())
                .contains("VMODEL_UPDATE its DELETED", "MODEL_UPDATE own unregistered", "MODEL_UPDATE shared disowned");
        assertThat(tally("events", team).values().stream()
                        .mapToDouble(count -> count)
                        .sum())
                .isEqualTo(team.events.size());
        assertThat(answer("own").substring(0, 3) + answer("its").substring(0, 3) + answer("theirs"))
                .isEqualTo("404404[3.0]");
        assertThat(server.ops.scrape().tally("glasshive_model_requests_total", "framework", "model", "shared"))
                .isEqualTo(Map.of("", 1.0));
        assertRefused(
                server.ops.post(TestFramework.PATH, TestFramework.subscription(team.identity())), 404, "torn down");
        server.passIntervals(14);
        assertThat(server.ops.scrape().text()).doesNotContain(team.id);

        restart().start();
        assertThat(answer("theirs")).isEqualTo("[3.0]");
        assertThat(server.running.modelCount()).isOne();
    }

    @Test
    void frameworksAndTheirModelsSurviveARestartAndABrokenPinOfTheirsStopsNothing() {
        server.with("_team/pin", Models.times(1), "pinned: true").start();
        TestFramework before = subscribe("'name':'team'");
        before.register("m", "_team/two.onnx");
        before.register("pin", "_team/pin");
        before.must("SET_VMODEL", "'name':'v','target':'m'");
        before.await("MODEL_UPDATE pin loaded");

        restart().withFile("_team/pin/model.onnx", "junk").start().retrying = true;
        TestFramework after = subscribe(before.identity() + ",'after':'" + before.lastCursor() + "'");

        after.await("GAP");
        assertThat(answer("v")).isEqualTo("[2.0]");
        assertThat(server.rest.get("/v2/health/ready").status()).isEqualTo(200);
        after.must("DELETE_VMODEL", "'name':'v'");
        after.must("UNREGISTER_MODEL", "'name':'m'");
    }

    @Test
    void aTeardownThatACrashCutShortIsFinishedAtTheNextStart() {
        server.start();
        TestFramework team = subscribe("'name':'team'");
        team.register("m", "_team/two.onnx");
        team.must("SET_VMODEL", "'name':'v','target':'m'");
        restart();
        try (Store store = SqliteStore.open(state, TestServer.NATIVE, SqliteStore.MAX_BYTES, Assertions::fail)) {
            new StoreTable(store, "framework/").remove(team.id);
        }

        server.start();

        Await.value(() -> server.running.modelCount(), 0);
        assertThat(server.ops.get("/api/v1/vmodels").json().path("vmodels")).isEmpty();
    }
}
