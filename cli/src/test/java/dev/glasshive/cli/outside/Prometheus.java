package dev.glasshive.cli.outside;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** A real Prometheus that scrapes one server every second. */
final class Prometheus implements AutoCloseable {
    final Program program;
    private final Rest api;

    /** {@code rules} is the text of a rule file. */
    Prometheus(Path work, Glasshive target, int sampleLimit, String rules) throws IOException {
        // A cold JVM's first scrape could outlast Prometheus's timeout, which is its interval.
        target.ops().scrape();
        Files.writeString(work.resolve("rules.yml"), rules);
        Path config =
                Files.writeString(work.resolve("prometheus.yml"), """
                global: {evaluation_interval: 1s}
                rule_files: [rules.yml]
                scrape_configs:
                  - job_name: glasshive
                    scrape_interval: 1s
                    sample_limit: %d
                    static_configs: [{targets: ['127.0.0.1:%d']}]
                """.formatted(sampleLimit, target.port("metrics")));
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        program = new Program(
                Map.of(),
                "prometheus",
                "--config.file=" + config,
                "--storage.tsdb.path=" + work.resolve("data"),
                "--web.listen-address=127.0.0.1:" + port,
                "--enable-feature=exemplar-storage");
        program.awaitOutput("ready to receive web requests");
        api = new Rest(port);
    }

    JsonNode get(String request) {
        return api.get("/api/v1/" + request).json().path("data");
    }

    JsonNode query(String expression) {
        return get("query?query=" + URLEncoder.encode(expression, UTF_8)).path("result");
    }

    @Override
    public void close() {
        program.close();
    }
}
