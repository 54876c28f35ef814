package dev.glasshive.server;

import static dev.glasshive.server.GrpcRequests.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.FileReloader;
import dev.glasshive.common.SettingsException;
import io.grpc.Status;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How the callers file and the admin token are read, at start and when they change. */
class CallersFileTest extends CallersTestBase {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "``| is empty",
                "- ann| expected lines of the form `NAME",
                "ann: ann-key| line 1: expected lines of the form",
                "ann: {models: a}| line 1: the caller 'ann' has no key_sha256",
                "ann: {key_sha256: HASH}| has no models",
                "ann: {key_sha256: ann-key, models: a}| key_sha256: expected the 64 hexadecimal digits",
                "ann: {key_sha256:ann-key, models: a}| a space after the colon of 'key_sha256'",
                "ann: {HASH, models: a}| unknown key",
                "ann: {key_sha256: HASH, models: [*]}| needs quotes",
                "ann: {key_sha256: HASH, models: [*-eu]}| needs quotes",
                "ann: {key_sha256: HASH, models: ['m[12]']}| no [ or {",
                "ann: {key_sha256: HASH, models: a, max_rate: 0}| max_rate: expected a number",
                "ann: {key_sha256: HASH, models: [a| not valid YAML",
                "__other__: {key_sha256: HASH, models: a}| cannot be a caller's name",
                "{a: {key_sha256: HASH, models: a}, b: {key_sha256: HASH, models: a}}| 'a' and 'b' have the same",
                "{a: {key_sha256: HASH, models: a}, a: {}}| 'a' is given twice"
            })
    void aMistakeStopsTheStartAndIsNamedWithoutTheKey(String text, String cause) throws IOException {
        write(text.replace("HASH", hash("ann")));

        assertThatThrownBy(server::start)
                .isInstanceOf(SettingsException.class)
                .hasNoCause()
                .hasMessageContainingAll("--callers: ", "callers.yaml", cause)
                .hasMessageNotContainingAny("ann-key", hash("ann").substring(0, 16));
    }

    @Test
    void aFileMayBeWrittenAsPeopleDo() throws IOException {
        write(
                "\uFEFF# The teams\r",
                "ann:\r",
                "  key-sha256: " + hash("ann").toUpperCase(Locale.ROOT) + "\r",
                "  models: fraud-*, churn\r",
                "007: {key_sha256: [" + hash("old") + ", '" + hash("new") + "'], models: [churn], max_rate: '50'}\r",
                caller("idle", "models: []"));
        server.start();

        assertThat(Stream.of(
                        infer("ann", "fraud-eu"), infer("ann", "churn"), infer("old", "churn"), infer("new", "churn")))
                .allMatch(reply -> reply.status() == 200);
        assertRefused(infer("new", "fraud-eu"), 403, "'007'");
        assertRefused(infer("idle", "churn"), 403, "may not use");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "a.b|a.b|axb",
                "m?|m1|m12",
                "*-eu|x-eu-eu|x-eu-2",
                "a*b*c|abcbc|acb",
                "a*?b|axb|ab",
                "a,b|a,b|a",
                "Ab*|Ab|ab",
                "caf\u00e9*|cafe\u0301|cafe",
                "*a*a*a*a*a*a*a*a*a*a*a*a*b|aaaaaaaaaaaab|aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
            })
    void aGlobMatchesTheWholeName(String glob, String matching, String other) throws IOException {
        write(caller("ann", "models: ['" + glob + "']"));
        server.start();

        assertThat(Stream.of(matching, other))
                .map(name -> infer("ann", URLEncoder.encode(name, StandardCharsets.UTF_8))
                        .status())
                .containsExactly(404, 403);
    }

    @Test
    void aRevokedKeyStopsWorkingOnOpenConnectionsAndStreams() throws IOException {
        server.start();
        String body = TestServer.row(1);
        String request =
                RawHttp.head("fraud-eu", "Authorization: " + bearer("ann"), "Content-Length: " + body.length()) + body;
        var stream = new GrpcStream(channel("ann"));
        try (RawHttp http = server.connect()) {
            assertThat(http.send(request).readReply()).startsWith("HTTP/1.1 200");
            assertThat(stream.ask(row("fraud-eu", 1)).getErrorMessage()).isEmpty();

            write(caller("cy", "models: churn"));
            reload();

            assertThat(http.send(request).readReply()).startsWith("HTTP/1.1 401");
            stream.send(row("fraud-eu", 1));
            assertThat(stream.awaitEnd().getCode()).isEqualTo(Status.Code.UNAUTHENTICATED);
        }
        assertThat(infer("cy", "churn").data()).isEqualTo("[3.0]");
        assertThat(server.ops.scrape().sum("glasshive_caller_requests_total", "caller", "cy"))
                .isOne();
        assertThat(server.ops.scrape().sum("glasshive_metrics_entities", "kind", "caller"))
                .isOne();

        write("# " + caller("cy", "models: churn"));
        reload();
        assertRefused(infer("cy", "churn"), 401, "--callers");
    }

    @Test
    void aBrokenFileKeepsTheLastGoodOneAndIsLoggedOnce() throws IOException {
        server.start();
        String whole = caller("cy", "models: churn");
        for (String broken : List.of(whole.substring(0, 60), "")) {
            write(broken);
            server.pass(FileReloader.INTERVAL, 25);
            assertThat(infer("ann", "fraud-eu").status()).isEqualTo(200);
        }
        Files.delete(callers);
        reload();
        assertThat(infer("ann", "fraud-eu").status()).isEqualTo(200);
        write(whole);
        reload();

        assertThat(List.of(
                        infer("ann", "fraud-eu").status(), infer("cy", "churn").status()))
                .containsExactly(401, 200);
        assertThat(server.log)
                .filteredOn(line -> line.contains("callers.yaml"))
                .satisfiesExactly(
                        line -> assertThat(line).contains("not valid YAML", "stays in use"),
                        line -> assertThat(line).contains("is empty"),
                        line -> assertThat(line).contains("does not exist"),
                        line -> assertThat(line).startsWith("read again"));
    }

    @Test
    void neitherAReloadNorANewKeyGivesAFreshBurst() throws IOException {
        write(caller("ann", "models: churn, max_rate: 0.1"));
        server.start();
        assertThat(infer("ann", "churn").status()).isEqualTo(200);

        write("ann: {key_sha256: " + hash("new") + ", models: [churn], max_rate: 0.1}");
        reload();

        assertThat(infer("new", "churn").header("Retry-After")).isEqualTo("8");
        server.pass(FileReloader.INTERVAL, 8);
        assertThat(infer("new", "churn").status()).isEqualTo(200);
        assertThat(server.ops.scrape().sum("glasshive_caller_requests_total", "caller", "ann"))
                .isEqualTo(3);
    }

    @Test
    void theAdminTokenFollowsItsFile() throws IOException {
        server.start();
        String load = "/v2/repository/models/churn/load";

        Files.writeString(token, "\uFEFFnext-key\r\n");
        reload();
        assertThat(List.of(
                        post(ADMIN, load, "").status(), post("next", load, "").status()))
                .containsExactly(401, 200);

        Files.writeString(token, "two words-key");
        reload();
        assertThat(post("next", load, "").status()).isEqualTo(200);
        assertThat(server.log).anyMatch(line -> line.contains("must hold one token"));
        assertThat(server.log.toString()).doesNotContain("-key");
    }
}
