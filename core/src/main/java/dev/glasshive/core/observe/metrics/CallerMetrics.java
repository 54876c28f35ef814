package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.observe.Outcome;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Counts the requests of each caller of {@code --callers}. Callers compete for the series budget as models do. */
public final class CallerMetrics {
    private final EntityKind kind;
    private final EnumCounter<Outcome> requests;
    private volatile Map<String, Scope> scopes = Map.of();

    CallerMetrics(Registry registry) {
        kind = registry.kind("caller");
        requests = kind.enumCounter(
                        "glasshive_caller_requests_total",
                        "Inference requests of a caller, by how they ended.",
                        "outcome",
                        Outcome.class)
                .ranking(EnumSet.allOf(Outcome.class));
    }

    /** Opens a scope for each of these callers that has none, and closes those of all others. One thread calls it at a time. */
    public void follow(Set<String> names) {
        Map<String, Scope> before = scopes;
        scopes = names.stream().collect(Collectors.toMap(name -> name, name -> kind.open(name)));
        before.forEach((name, scope) -> {
            if (!names.contains(name)) {
                scope.close();
            }
        });
    }

    void record(String caller, Outcome outcome) {
        Scope scope = scopes.get(caller);
        if (scope != null) {
            requests.increment(scope, outcome);
        }
    }
}
