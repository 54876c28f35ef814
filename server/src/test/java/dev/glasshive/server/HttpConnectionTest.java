package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HttpConnectionTest extends ServerTestBase {
    private static final String BODY = TestServer.row(1);

    private RawHttp connection;

    @BeforeEach
    void connect() throws IOException {
        server.maxRequestSize = 1024;
        connection = server.with("m", Models.times(2)).start().connect();
    }

    @AfterEach
    void disconnect() throws IOException {
        connection.close();
    }

    @Test
    void pipelinedRequestsAreAnsweredInOrder() throws IOException {
        StringBuilder requests = new StringBuilder();
        for (int i = 0; i < 50; i++) {
            requests.append(RawHttp.request("m", TestServer.row(i))).append(RawHttp.request("none", BODY));
        }
        connection.send(requests.toString());

        for (int i = 0; i < 50; i++) {
            assertThat(connection.readReply()).contains("[" + 2.0 * i + "]");
            assertThat(connection.readReply()).startsWith("HTTP/1.1 404");
        }
    }

    @Test
    void tooManyPipelinedRequestsEndTheirConnectionAfterThoseThatWereKept() throws IOException {
        // A connection's first read is small.
        connection.send(RawHttp.request("m", BODY + " ".repeat(900)).repeat(40));
        for (int i = 0; i < 40; i++) {
            connection.readReply();
        }

        connection.send(RawHttp.request("m", BODY) + "GET /v2 HTTP/1.1\r\n\r\n".repeat(200));

        for (int i = 0; i < 128; i++) {
            assertThat(connection.readReply()).startsWith("HTTP/1.1 200").doesNotContain("close");
        }
        assertThat(connection.readReply()).contains("connection: close");
        assertThat(connection.isClosedByServer()).isTrue();
    }

    @Test
    void aConnectionThatEndsWithRequestsUnreadIsNotResetUnderItsReplies() throws IOException {
        String surplus = RawHttp.request("m", BODY).repeat(2000);
        connection.send(surplus);

        int answered = 1;
        while (!connection.readReply().contains("connection: close")) {
            answered++;
        }

        assertThat(server.requests("ok")).isEqualTo(answered);
        assertThat(connection.isClosedByServer()).isTrue();
        // More than the sockets' buffers hold, so it would meet a reset.
        connection.send(surplus.repeat(30));
    }

    @Test
    void aClientThatAsksMayGoOnWithItsBody() throws IOException {
        connection.send(RawHttp.head("m", "Expect: 100-continue", "Content-Length: " + BODY.length()));

        assertThat(connection.readHead()).startsWith("HTTP/1.1 100");
        assertThat(connection.send(BODY).readReply()).contains("[2.0]");
    }

    @Test
    void aBodyThatIsTooLargeIsRefusedBeforeItIsSent() throws IOException {
        connection.send(RawHttp.head("m", "Content-Length: 2000"));

        assertThat(connection.readReply()).startsWith("HTTP/1.1 413").contains("--max-request-size (1k)");
        assertThat(connection
                        .send("x".repeat(2000) + RawHttp.request("m", BODY))
                        .readReply())
                .contains("[2.0]");
    }

    @Test
    void theRestOfARefusedBodyIsAwaitedForALimitedTime() throws IOException {
        connection.send(RawHttp.head("m", "Transfer-Encoding: chunked") + "800\r\n" + "x".repeat(2048) + "\r\n");

        assertThat(connection.readReply()).startsWith("HTTP/1.1 413");
        server.timers.advance(Duration.ofSeconds(30));
        assertThat(connection.isClosedByServer()).isTrue();
    }

    @Test
    void aBodyThatNeverEndsMeetsTheDeadline() throws IOException {
        connection.send(RawHttp.head("m", "Content-Length: 100") + "{");
        Await.value(() -> server.timers.hasAlarmIn(Duration.ofSeconds(60)), true);
        Await.value(() -> server.ops.scrape().value("glasshive_requests_outstanding"), 1.0);

        server.timers.advance(Duration.ofSeconds(60));

        assertThat(connection.readReply()).startsWith("HTTP/1.1 504").contains("60s passed in the stage decode");
    }

    @Test
    void aMalformedChunkIsABadRequest() throws IOException {
        connection.send(RawHttp.head("m", "Transfer-Encoding: chunked") + "zz\r\n");

        assertThat(connection.readReply()).startsWith("HTTP/1.1 400").contains("chunked body is malformed");
        assertThat(connection.isClosedByServer()).isTrue();
    }

    @ParameterizedTest
    @CsvSource({"what is this, 1, 400", "GET /a, 9000, 414", "PRI * HTTP/2.0, 1, 505"})
    void whatIsNotHttpIsToldSo(String line, int repeats, int status) throws IOException {
        connection.send(line.repeat(repeats) + "\r\n\r\n");

        assertThat(connection.readReply()).startsWith("HTTP/1.1 " + status).contains("\"error\"");
    }

    @Test
    void aBodyWithTwoLengthsEndsItsConnection() throws IOException {
        connection.send(RawHttp.head("m", "Content-Length: 3", "Transfer-Encoding: chunked") + "0\r\n\r\n");

        assertThat(connection.readReply()).startsWith("HTTP/1.1 400").contains("connection: close");
        assertThat(connection.isClosedByServer()).isTrue();
    }

    @Test
    void headHasNoBodyAndHttp10Closes() throws IOException {
        connection.send("HEAD /v2/health/live HTTP/1.1\r\n\r\nGET /v2/health/ready HTTP/1.0\r\n\r\n");

        assertThat(connection.readHead()).startsWith("HTTP/1.1 200");
        assertThat(connection.readReply()).startsWith("HTTP/1.1 200").endsWith("{\"ready\":true}");
        assertThat(connection.isClosedByServer()).isTrue();
    }
}
