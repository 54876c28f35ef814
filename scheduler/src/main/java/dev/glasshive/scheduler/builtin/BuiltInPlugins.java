package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Plugin;
import java.util.List;

/** The plugins that every scheduler has. */
public final class BuiltInPlugins {
    public static final String MEMORY_FIT = "memory_fit";
    public static final String LRU_PREEMPTION = "lru_preemption";

    private BuiltInPlugins() {}

    /** Returns them in the order in which they run. */
    public static List<Plugin> create() {
        return List.of(
                new QuarantineGate(),
                new WaitingRequestsFirst(),
                new DrainingFilter(),
                new ReplicaSpread(),
                new MemoryFit(),
                new LruPreemption(),
                new LeastLoaded());
    }
}
