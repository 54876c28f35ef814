package dev.glasshive.metrics;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the scopes in which nothing has changed for a while. Recording reads no clock, so this compares the cells. */
final class IdleExpiry {
    private record Seen(int fingerprint, long sinceNanos) {}

    private final long idleNanos;
    private Map<Scope, Seen> seen = Map.of();

    IdleExpiry(long idleNanos) {
        this.idleNanos = idleNanos;
    }

    List<Scope> idleAmong(Collection<Scope> open, long now) {
        List<Scope> idle = new ArrayList<>();
        Map<Scope, Seen> kept = new HashMap<>();
        for (Scope scope : open) {
            if (scope.alwaysNamed || !scope.sources().isEmpty()) {
                continue;
            }
            int fingerprint = scope.layout.fingerprint(scope.read(), true);
            Seen before = seen.get(scope);
            if (before == null || before.fingerprint() != fingerprint) {
                kept.put(scope, new Seen(fingerprint, now));
            } else if (now - before.sinceNanos() < idleNanos) {
                kept.put(scope, before);
            } else {
                idle.add(scope);
            }
        }
        seen = kept;
        return idle;
    }
}
