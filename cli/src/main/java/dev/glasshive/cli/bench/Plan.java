package dev.glasshive.cli.bench;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/**
 * What load to send.
 *
 * @param rate empty for a closed loop
 * @param shapes by input, in place of those in the metadata
 */
public record Plan(
        OptionalDouble rate,
        int connections,
        Duration warmUp,
        Duration duration,
        Duration timeout,
        double zipf,
        int rows,
        Map<String, List<Long>> shapes) {}
