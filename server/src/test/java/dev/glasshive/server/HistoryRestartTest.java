package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the reports still know after a restart, and what a bad history file costs. */
class HistoryRestartTest extends IncidentsTestBase {
    private static final String WRONG = Rest.input("FP32", "[1,1,1]", "[1]");

    private Path file;

    @BeforeEach
    void keepHistory() {
        server.historyBytes = 1 << 20;
        file = state.resolve("history.db");
        release("m", 1, Models.times(1));
        server.with("bad", Models.times(1));
    }

    @Test
    void figuresIncidentsAndMarksOutlastARestart() throws IOException {
        server.start().setVModel("v", "'target':'m'");
        call("m", 5);
        server.pass(Duration.ofSeconds(5), 1);
        release("m", 2, Models.times(2));
        server.load("m");
        call("v", 7);
        call("bad", 30, WRONG);
        server.scanForIncidents(2);

        restartAfter(Duration.ofMinutes(1));

        assertRestored("5m");
        assertRestored("7d");
        server.scanForIncidents(4);
        assertThat(server.incidents()).containsExactly("bad invalid_requests ended");
        assertThat(server.report("bad").path("verdict").asText()).isEqualTo("failing");
        assertThat(server.report("bad").at("/requests/invalid").asInt()).isZero();
    }

    /** The file is the one that the test above left behind, with the first release that stored a history. */
    @Test
    void aFileOfFormatOneOpensWhole() throws IOException {
        try (InputStream stored = getClass().getResourceAsStream("history-format-1.db")) {
            Files.copy(stored, file);
        }
        release("m", 2, Models.times(2));
        server.timers.advance(Duration.ofDays(3));
        server.start().setVModel("v", "'target':'m'");

        assertRestored("7d");
        assertThat(server.log).noneMatch(line -> line.contains("history"));
    }

    @Test
    void aVersionThatCameWithTheRestartIsComparedWithTheOneBefore() {
        server.start();
        call("m", 40);
        release("m", 2, ReleaseIncidentsTest.FAILING);
        restartAfter(Duration.ofSeconds(20));

        call("m", 30);
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("m new_version");
        assertThat(firstIncident().path("evidence").asText()).contains("Version 1: 40 requests, 0 errors");
    }

    @Test
    void soIsASlowerOneAndItsHarmIsKeptToo() {
        server.start();
        call("m", 40);
        release("m", 2, Models.times(2));
        restartAfter(Duration.ofSeconds(20));

        callSlowly("m", "m", 25, 200);
        server.scanForIncidents(1);
        assertThat(server.incidents()).containsExactly("m new_version");
        callSlowly("m", "m", 10, 200);
        restartAfter(Duration.ofSeconds(1));

        assertThat(get("models?by=impact&since=7d")
                        .at("/models/0/affected_requests")
                        .asInt())
                .isGreaterThanOrEqualTo(10);
    }

    @Test
    void whatWasOnDiskHalfAMinuteLaterIsEnough() throws IOException {
        server.start();
        call("bad", 30, WRONG);
        server.scanForIncidents(2);
        server.pass(Duration.ofSeconds(5), 5);
        byte[] asAtAKill = Files.readAllBytes(file);
        call("bad", 1);
        restart().historyBytes = 1 << 20;
        Files.write(file, asAtAKill);
        server.timers.advance(Duration.ofMinutes(1));
        server.start();

        assertThat(requests("bad?since=5m")).isEqualTo(30);
        assertThat(server.incidents()).containsExactly("bad invalid_requests ended");
    }

    @Test
    void aDamagedFileIsSetAside() throws IOException {
        Files.writeString(file, "x".repeat(5000));
        server.start();
        call("m", 3);
        assertThat(server.log).anyMatch(line -> line.contains("history.db is damaged"));

        restartAfter(Duration.ofSeconds(1));

        assertThat(requests("m?since=7d")).isEqualTo(3);
        assertThat(state.resolve("history.db.damaged")).hasSize(5000);
    }

    @Test
    void aNewerFormatIsLeftAloneAndMemoryStillAnswers() throws IOException {
        server.start();
        restart().historyBytes = 1 << 20;
        byte[] newer = ByteBuffer.wrap(Files.readAllBytes(file)).putInt(60, 2).array();
        Files.write(file, newer);
        server.start();
        call("m", 3);
        server.pass(Duration.ofSeconds(30), 3);

        assertThat(requests("m?since=7d")).isEqualTo(3);
        assertThat(server.log)
                .filteredOn(line -> line.contains("has the format 2"))
                .hasSize(1);
        assertThat(file).hasBinaryContent(newer);
    }

    @Test
    void aFileThatCannotBeMadeAtFirstGetsEverythingOnceItCan() throws IOException {
        server.start();
        Files.createDirectory(file);
        call("m", 3);
        server.pass(Duration.ofSeconds(30), 2);
        assertThat(server.log)
                .filteredOn(line -> line.contains("history.db cannot be used"))
                .hasSize(1);
        Files.delete(file);

        restartAfter(Duration.ofSeconds(1));

        assertThat(requests("m?since=7d")).isEqualTo(3);
    }

    @Test
    void aSizeOfZeroStoresNothing() {
        server.historyBytes = 0;
        server.start();
        call("m", 3);
        server.pass(Duration.ofSeconds(30), 2);
        assertThat(requests("m?since=7d")).isEqualTo(3);

        restart();

        assertThat(file).doesNotExist();
    }

    private void assertRestored(String since) {
        assertThat(requests("m?since=" + since)).isEqualTo(12);
        assertThat(requests("m?version=2&since=" + since)).isEqualTo(7);
        assertThat(requests("v?since=" + since)).isEqualTo(7);
        assertThat(get("models/m?since=" + since).path("served").findValuesAsText("version"))
                .containsExactly("1", "2");
        assertThat(get("models/m?since=" + since).at("/served/1/since").asText())
                .isEqualTo("2023-11-14T22:13:25Z");
        assertThat(get("models?by=impact&since=" + since).at("/models/0/errors").asInt())
                .isEqualTo(30);
        assertThat(get("incidents?since=" + since).path("incidents").findValuesAsText("cause"))
                .containsExactly("invalid_requests");
        JsonNode trend = get("trend?since=" + since);
        assertThat(trend.path("points").findValues("requests").stream()
                        .mapToInt(JsonNode::asInt)
                        .sum())
                .isEqualTo(42);
        assertThat(trend.path("marks").findValuesAsText("kind"))
                .containsSubsequence(List.of("restart", "version", "incident", "restart"));
    }

    private void restartAfter(Duration downtime) {
        long stopped = server.timers.epochMillis();
        restart().historyBytes = 1 << 20;
        server.timers.advance(downtime.plusMillis(stopped - server.timers.epochMillis()));
        server.start();
    }

    private long requests(String query) {
        return get("models/" + query).at("/recent/now/requests").asLong(-1);
    }

    private JsonNode get(String path) {
        return server.ops.get("/api/v1/" + path).json();
    }
}
