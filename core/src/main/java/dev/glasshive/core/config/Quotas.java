package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** The limits of frameworks, by name. The name {@code *} applies to those that are not listed. */
public record Quotas(Map<String, Quota> byName) {
    public static final Quotas NONE = new Quotas(Map.of());
    public static final String KEY = "frameworks";

    private static final Quota UNLIMITED = new Quota(OptionalInt.empty(), OptionalLong.empty());

    /** All frameworks of one name share one quota. */
    public record Quota(OptionalInt models, OptionalLong memory) {}

    public static Quotas read(YamlMapping file) {
        Map<String, Quota> quotas = new HashMap<>();
        file.sections(KEY, List.of("models", "memory"))
                .forEach((name, section) -> quotas.put(name, readQuota(section)));
        return new Quotas(Map.copyOf(quotas));
    }

    private static Quota readQuota(YamlMapping section) {
        Optional<Integer> models = section.get("models", text -> Values.integer(text, 0, Integer.MAX_VALUE));
        Optional<Long> memory = section.get("memory", text -> Values.size(text, 1L << 50));
        return new Quota(
                models.map(OptionalInt::of).orElse(OptionalInt.empty()),
                memory.map(OptionalLong::of).orElse(OptionalLong.empty()));
    }

    /** The empty name stands for the operator, who has no limits. */
    public Quota of(String framework) {
        return framework.isEmpty() ? UNLIMITED : byName.getOrDefault(framework, byName.getOrDefault("*", UNLIMITED));
    }

    public boolean limitMemory() {
        return byName.values().stream().anyMatch(quota -> quota.memory.isPresent());
    }
}
