package dev.glasshive.cluster.leader;

import dev.glasshive.scheduler.UseHistory;
import java.util.LinkedHashMap;
import java.util.Map;

/** The leader's record of how often models are used. It outlasts a model's last replica, which a {@link TrackedModel} does not. */
final class UseHistories {
    private static final int MAX_MODELS = 65_536;

    /** By the model's name, from the one that was asked for longest ago. */
    private final Map<String, UseHistory> byName = new LinkedHashMap<>(16, 0.75f, true);

    UseHistory of(String model, long now) {
        UseHistory history = byName.computeIfAbsent(model, unknown -> new UseHistory(now));
        if (byName.size() > MAX_MODELS) {
            byName.remove(byName.keySet().iterator().next());
        }
        return history;
    }
}
