package dev.glasshive.cli.bench;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;

/**
 * What load to send.
 *
 * @param rate requests a second; empty to send each as soon as its connection is free
 * @param shapes the shape for an input's name, in place of that in the metadata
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
