package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.BindPlugin;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Plugin;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.PreEnqueuePlugin;
import dev.glasshive.scheduler.plugin.QueueSortPlugin;
import dev.glasshive.scheduler.plugin.ReservePlugin;
import dev.glasshive.scheduler.plugin.ScorePlugin;

/** Where plugins are called. */
enum ExtensionPoint {
    PRE_ENQUEUE("PreEnqueue", PreEnqueuePlugin.class),
    QUEUE_SORT("QueueSort", QueueSortPlugin.class),
    FILTER("Filter", FilterPlugin.class),
    POST_FILTER("PostFilter", PostFilterPlugin.class),
    SCORE("Score", ScorePlugin.class),
    RESERVE("Reserve", ReservePlugin.class),
    UNRESERVE("Unreserve", ReservePlugin.class),
    BIND("Bind", BindPlugin.class);

    final String label;
    final Class<? extends Plugin> type;

    ExtensionPoint(String label, Class<? extends Plugin> type) {
        this.label = label;
        this.type = type;
    }
}
