package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;

/** Answers on loopback as a store with one model would, so that {@code prepare} sees which classes the S3 client loads. */
final class SampleBucket implements AutoCloseable {
    /** Any keys do, but without some the client would look for the user's. */
    static final Map<String, String> VARIABLES = Map.of(
            "AWS_ACCESS_KEY_ID",
            "none",
            "AWS_SECRET_ACCESS_KEY",
            "none",
            "AWS_REGION",
            "us-east-1",
            "AWS_EC2_METADATA_DISABLED",
            "true");

    private final HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    private final byte[] model;

    SampleBucket() throws IOException {
        try (InputStream in = requireNonNull(SampleBucket.class.getResourceAsStream("demo/wine.ubj"))) {
            model = in.readAllBytes();
        }
        server.createContext("/", this::answer);
        server.start();
    }

    String url() {
        return "s3://127.0.0.1:" + server.getAddress().getPort() + "/sample";
    }

    @Override
    public void close() {
        server.stop(0);
    }

    private void answer(HttpExchange exchange) throws IOException {
        String listing = "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>wine.ubj</Key><ETag>1</ETag>"
                + "<LastModified>2020-01-01T00:00:00Z</LastModified><Size>" + model.length
                + "</Size></Contents></ListBucketResult>";
        byte[] body = exchange.getRequestURI().getPath().endsWith(".ubj") ? model : listing.getBytes(UTF_8);
        try (exchange) {
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
