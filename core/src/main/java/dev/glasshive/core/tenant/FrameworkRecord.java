package dev.glasshive.core.tenant;

import dev.glasshive.common.Json;
import dev.glasshive.core.request.JsonFields;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * What the store holds of a framework.
 *
 * @param node the node on which the framework last subscribed; empty outside a cluster
 */
record FrameworkRecord(String name, String secretHash, Optional<Duration> failoverTimeout, String node) {
    static final String TIMEOUT = "failover_timeout_seconds";
    static final long MAX_TIMEOUT_SECONDS = TimeUnit.DAYS.toSeconds(366);

    static FrameworkRecord decode(JsonFields stored) {
        return new FrameworkRecord(
                stored.requiredText("name"),
                stored.requiredText("secret_sha256"),
                stored.seconds(TIMEOUT, MAX_TIMEOUT_SECONDS),
                stored.text("node").orElse(""));
    }

    FrameworkRecord withNode(String next) {
        return new FrameworkRecord(name, secretHash, failoverTimeout, next);
    }

    /** Written by hand, since this runs inside a transaction, which must not wait for Jackson's mapper to start. */
    String encode() {
        return Json.text(json -> {
            json.writeStringField("name", name);
            json.writeStringField("secret_sha256", secretHash);
            Json.unlessEmpty(json, "node", node);
            if (failoverTimeout.isPresent()) {
                json.writeNumberField(TIMEOUT, failoverTimeout.get().toMillis() / 1e3);
            }
        });
    }
}
