package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.TestFramework;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Incidents in which one culprit harms other models. */
class SharedIncidentsTest extends IncidentsTestBase {
    private static final List<String> MODELS = List.of("a", "b", "c", "d");

    @Test
    void aFloodIsNamedWithItsFactorAndItsVictims() {
        server.with("flood", Models.times(2), "batching: off");
        MODELS.forEach(name -> server.with(name, Models.times(2)));
        server.start();
        for (int i = 0; i < 12; i++) {
            Stream.concat(Stream.of("flood"), MODELS.stream()).forEach(name -> call(name, 1));
            server.scanForIncidents(1);
        }

        for (int i = 0; i < 8; i++) {
            Gate run = server.runtime.holdRuns("flood");
            List<CompletableFuture<Rest.Reply>> replies =
                    new ArrayList<>(List.of(server.rest.inferLater("flood", row(1))));
            run.awaitArrivals(1);
            MODELS.forEach(name -> replies.addAll(server.enqueue(name, row(1))));
            server.timers.advance(Duration.ofMillis(40));
            run.open();
            replies.forEach(CompletableFuture::join);
            call("flood", 39);
            server.timers.advance(Duration.ofMillis(960));
        }
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("flood traffic_surge");
        assertThat(firstIncident().path("summary").asText()).isEqualTo("Its traffic rose 100 times.");
        assertThat(texts(firstIncident().path("victims"))).containsExactlyElementsOf(MODELS);
        assertThat(causes("flood")).startsWith("traffic_surge");
        assertThat(server.report("flood").at("/causes/0/evidence").asText())
                .contains("It also harms 'a', 'b'", "1 other model");
        assertThat(server.report("a").path("summary").asText()).contains("'flood'");
    }

    @Test
    void theFirstTrafficOfANewModelDoesNotExplainItsLaterFault() {
        server.with("new", Models.times(2), "max_rate: 25").start();
        server.scanForIncidents(40);
        for (int second = 0; second < 25; second++) {
            call("new", second < 20 ? 20 : 50);
            server.timers.advance(Duration.ofSeconds(1));
        }
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("new rejected");
    }

    @Test
    void tooLittleMemoryIsOneIncidentOfTheServerWithTheSizeThatWouldDo() {
        server.memory = 40L << 30;
        MODELS.forEach(name -> server.with(name, Models.times(2), "memory: 25g"));
        server.start();

        callInTurn(MODELS);

        assertThat(server.incidents()).containsExactly("null memory_pressure");
        assertThat(firstIncident().path("advice").asText()).contains("--memory 120g");
        assertThat(texts(firstIncident().path("victims"))).containsExactlyInAnyOrderElementsOf(MODELS);
        assertThat(causes("a")).containsExactly("memory_pressure", "evicted");
        server.scanForIncidents(13);
        assertThat(server.incidents()).containsExactly("null memory_pressure ended");
    }

    @Test
    void aQuotaIsNotMistakenForTheServersMemory() {
        server.withFile("glasshive.yaml", "frameworks:\n  team: {memory: 40g}")
                .with("_team/m", Models.times(2), "memory: 25g")
                .start();
        TestFramework team = subscribe("'name':'team'");
        MODELS.forEach(name -> team.register(name, "_team/m"));

        callInTurn(List.of("a", "b", "a", "c", "a", "d"));

        assertThat(server.incidents()).containsExactly("a quota");
        assertThat(firstIncident().path("summary").asText()).contains("'team'", "40.0 GiB");
        assertThat(causes("a")).containsExactly("quota", "evicted");
        assertThat(server.report("a").path("causes").toString()).doesNotContain("--memory");

        IntStream.range(0, 20).forEach(i -> List.of("a", "b").forEach(name -> call(name, 1)));
        team.call("TEARDOWN", "");
        server.scanForIncidents(1);
        assertThat(server.incidents()).containsExactly("a quota");
    }

    @Test
    void requestsThatWaitBehindARunThatDoesNotEndAreItsVictims() {
        server.withBlocker().with("m", Models.times(2)).start().load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Rest.Reply>> replies =
                server.enqueue("m", Collections.nCopies(20, row(1)).toArray(String[]::new));
        server.scanForIncidents(3);

        assertThat(server.incidents()).containsExactly("blocker neighbour");
        assertThat(texts(firstIncident().path("victims"))).containsExactly("m");
        assertThat(server.ops
                        .get("/api/v1/models?by=impact")
                        .json()
                        .at("/models/0/name")
                        .asText())
                .isEqualTo("m");
        stall.open();
        replies.forEach(CompletableFuture::join);
    }

    private void callInTurn(List<String> models) {
        for (int round = 0; round < 12; round++) {
            models.forEach(name -> call(name, 1));
            server.scanForIncidents(1);
        }
    }
}
