package dev.glasshive.cluster.membership;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.rpc.Credentials;
import java.util.HexFormat;
import java.util.NoSuchElementException;
import java.util.Optional;

/**
 * A node's entry in etcd.
 *
 * @param proof shows that the node has the cluster's secret, so that a wrong secret is noticed before it gets models
 * @param hasWorkers whether ONNX Runtime runs in processes of its own there, so that no request can crash the node
 */
public record Member(
        String id,
        String host,
        int port,
        boolean tls,
        long capacityBytes,
        int loadsAtOnce,
        String proof,
        boolean hasWorkers) {
    public static String proofOf(String id, String host, int port, Credentials credentials) {
        return HexFormat.of().formatHex(credentials.prove("member", (id + " " + host + " " + port).getBytes(UTF_8)));
    }

    /** Returns empty if the entry is malformed. */
    public static Optional<Member> decode(String id, String value) {
        try {
            JsonFields fields = JsonFields.read(value.getBytes(UTF_8));
            return Optional.of(new Member(
                    id,
                    fields.requiredText("host"),
                    fields.wholeNumber("port", 1, 65_535).orElseThrow().intValue(),
                    fields.text("link").orElse("").equals("tls"),
                    fields.wholeNumber("capacity_bytes", 1, Long.MAX_VALUE).orElseThrow(),
                    fields.wholeNumber("loads_at_once", 1, Integer.MAX_VALUE)
                            .orElseThrow()
                            .intValue(),
                    fields.requiredText("proof"),
                    fields.wholeNumber("workers", 0, Integer.MAX_VALUE).orElse(1L) > 0));
        } catch (Refusal | NoSuchElementException e) {
            return Optional.empty();
        }
    }

    String encode() {
        return Json.text(json -> {
            json.writeStringField("host", host);
            json.writeNumberField("port", port);
            json.writeStringField("link", tls ? "tls" : "plain");
            json.writeNumberField("capacity_bytes", capacityBytes);
            json.writeNumberField("loads_at_once", loadsAtOnce);
            json.writeStringField("proof", proof);
            if (!hasWorkers) {
                json.writeNumberField("workers", 0);
            }
        });
    }

    /** Returns why this node cannot work with the member, or empty if it can. */
    public Optional<String> incompatibility(Credentials ours, boolean ourTls) {
        if (!proof.equals(proofOf(id, host, port, ours))) {
            return Optional.of("the node " + Text.quote(id) + " has another secret (--cluster-secret-file)");
        }
        return tls == ourTls
                ? Optional.empty()
                : Optional.of("the node " + Text.quote(id) + (tls ? " uses" : " does not use")
                        + " TLS on its link (--cluster-tls-cert), and all must do alike");
    }

    public String address() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
