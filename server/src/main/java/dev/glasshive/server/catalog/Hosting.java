package dev.glasshive.server.catalog;

import dev.glasshive.server.batching.Dispatcher;
import dev.glasshive.server.events.Events;
import dev.glasshive.server.placement.Placement;
import dev.glasshive.server.support.Timers;
import dev.glasshive.server.telemetry.Telemetry;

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
        Events events,
        Fleet fleet,
        Timers timers) {}
