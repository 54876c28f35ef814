package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Rest.Reply;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** How both HTTP ports match paths and methods. */
class HttpRoutingTest extends ServerTestBase {
    @Test
    void aWrongMethodGetsTheRoutesMethodsInOrder() {
        server.with("m", Models.times(2)).start();

        assertAllows(server.rest, "/v2/models/m/versions/1/infer", "POST");
        assertAllows(server.rest, "/v2/repository/models/m/load", "POST");
        assertAllows(server.rest, "/v2/models/stats", "GET");
        assertAllows(server.ops, "/", "GET");
        assertAllows(server.ops, "/api/v1/models/m", "GET, DELETE");
        assertAllows(server.ops, "/api/v1/vmodels/v", "GET, PUT, DELETE");
        assertAllows(server.ops, "/api/v1/frameworks", "GET, POST");
    }

    @Test
    void anUnknownPathGetsTheHintOfItsPrefix() {
        Rest ops = server.start().ops;

        assertThat(ops.get("/api/v1/vmodels/v/x").error()).endsWith("/api/v1/vmodels/NAME/rollback");
        assertThat(ops.get("/api/v1/frameworks/f/x").error()).endsWith("calls go to /api/v1/frameworks");
        assertThat(ops.get("/api").error()).startsWith("no route '/api'; this port has /, /metrics");
        assertThat(ops.get("/page/index.html").status()).isEqualTo(404);
    }

    @Test
    void aTargetMayHaveASchemeAndAHost() throws IOException {
        try (RawHttp client = server.with("m", Models.times(2)).start().connect()) {
            client.send(RawHttp.request("m", TestServer.row(1)).replace("POST /", "POST HTTP://test:80/"));
            assertThat(client.readReply()).contains("[2.0]");
        }
    }

    @Test
    void segmentsAreDecodedAfterThePathIsSplit() {
        Rest rest = server.with("m", Models.times(2)).start().rest;

        assertThat(rest.get("/%762/models/%6d/versions/1/ready/?x=/y").status()).isEqualTo(200);
        assertThat(rest.get("/v2/models/m%2Fready").error()).contains("no model 'm/ready'");
        assertThat(rest.get("/v2/models/m/ready//").error()).startsWith("no route");
        assertThat(rest.send("HEAD", "/v2/models/m", "").status()).isEqualTo(200);
    }

    @Test
    void aRequestCountsUnderItsRouteWhateverItsMethod() {
        Rest rest = server.start().rest;

        rest.get("/v2/models/m/infer");
        rest.post("/v2/models/stats", "");
        rest.get("/v3");

        for (String route : new String[] {"infer", "model_stats", "other"}) {
            assertThat(server.ops.scrape().sum("glasshive_http_requests_total", "route", route))
                    .as(route)
                    .isEqualTo(1);
        }
    }

    private static void assertAllows(Rest port, String path, String methods) {
        Reply reply = port.send("PATCH", path, "");
        assertThat(reply.status()).as(path).isEqualTo(405);
        assertThat(reply.header("Allow")).as(path).isEqualTo(methods);
    }
}
