package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Timers;
import dev.glasshive.core.execution.queue.Dispatcher;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.tenant.event.EventBus;

/**
 * What a model needs from the server in order to load and run.
 *
 * @param platform as in model metadata
 * @param workers the most copies that a model can have
 */
public record Hosting(
        String platform,
        int workers,
        int slotsEach,
        Placement placement,
        Dispatcher dispatcher,
        Telemetry telemetry,
        EventBus events,
        ClusterPort fleet,
        Timers timers) {}
