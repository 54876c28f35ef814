package dev.glasshive.server.frameworks;

import dev.glasshive.server.request.JsonFields;
import dev.glasshive.server.support.Json;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** What is stored of a framework. Its secret is not. {@code node} is where it last subscribed; empty outside a cluster. */
record Membership(String name, String secretHash, Optional<Duration> failoverTimeout, String node) {
    static final String TIMEOUT = "failover_timeout_seconds";
    static final long LONGEST_TIMEOUT_SECONDS = TimeUnit.DAYS.toSeconds(366);

    static Membership decode(JsonFields stored) {
        return new Membership(
                stored.requiredText("name"),
                stored.requiredText("secret_sha256"),
                stored.seconds(TIMEOUT, LONGEST_TIMEOUT_SECONDS),
                stored.text("node").orElse(""));
    }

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
