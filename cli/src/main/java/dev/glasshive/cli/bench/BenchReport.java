package dev.glasshive.cli.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * What a run has shown. The outcomes include the warm-up, as the server's do; the time and the latencies do not.
 *
 * @param unsent the requests that were due, and had found no free connection by the end
 * @param serverCounts empty if they were not checked
 */
public record BenchReport(
        Plan plan,
        int models,
        double seconds,
        long answered,
        Histogram latencies,
        Map<String, Long> outcomes,
        Map<String, String> firstErrors,
        long unsent,
        Optional<Map<String, Long>> serverCounts) {
    private static final List<String> PERCENTILES = List.of("50", "90", "99", "99.9", "100");

    public boolean isClean() {
        return unsent == 0
                && Set.of("ok").containsAll(outcomes.keySet())
                && serverCounts.map(this::agreesWith).orElse(true);
    }

    public String json() {
        Map<String, @Nullable Double> latencySeconds = new LinkedHashMap<>();
        for (String percentile : PERCENTILES) {
            latencySeconds.put(nameOf(percentile), latencies.getTotalCount() == 0 ? null : latency(percentile));
        }
        ObjectNode json = new ObjectMapper()
                .createObjectNode()
                .put("models", models)
                .put("seconds", seconds)
                .put("requests", answered)
                .put("requests_per_second", rate())
                .put("unsent", unsent)
                .putPOJO("latency_seconds", latencySeconds)
                .putPOJO("outcomes", outcomes)
                .putPOJO("first_errors", firstErrors);
        serverCounts.ifPresent(counts -> json.putPOJO("server_outcomes", counts));
        json.put("counts_agree", serverCounts.map(this::agreesWith).orElse(null));
        return Text.printable(json.toString()) + "\n";
    }

    public String text() {
        List<String> lines = new ArrayList<>();
        lines.add(String.format(
                Locale.ROOT,
                "%s to %s in %.1f s: %,.0f a second, %s",
                Units.count(answered, "request"),
                Units.count(models, "model"),
                seconds,
                rate(),
                plan.rate().isPresent()
                        ? "each timed from when it was due"
                        : "in a closed loop of " + plan.connections()));
        lines.add("Latency   "
                + PERCENTILES.stream()
                        .map(percentile -> nameOf(percentile) + " "
                                + (latencies.getTotalCount() == 0 ? "-" : Units.seconds(latency(percentile))))
                        .collect(Collectors.joining(", ")));
        lines.add("Outcomes  " + describe(outcomes));
        new TreeMap<>(firstErrors)
                .forEach((outcome, error) ->
                        lines.add("          the first " + outcome + ": " + Text.shorten(error, 400)));
        if (unsent > 0) {
            lines.add(
                    "Behind    " + Units.count(unsent, "request")
                            + " never got a connection, and count with their wait so far: lower --rate, or raise --connections");
        }
        lines.add("Server    "
                + serverCounts
                        .map(counts -> agreesWith(counts)
                                ? "counted the same"
                                : "counted otherwise, as it does if it has other callers: " + describe(counts))
                        .orElse("counts not checked; for a Glasshive, give --ops-url"));
        return lines.stream().map(line -> Text.printable(line) + "\n").collect(Collectors.joining());
    }

    /** Compares the outcomes with the server's counts, in which a request that we gave up on is cancelled. */
    private boolean agreesWith(Map<String, Long> server) {
        Map<String, Long> own = new HashMap<>();
        outcomes.forEach((outcome, count) ->
                own.merge(outcome.equals(Target.Result.NO_REPLY) ? "cancelled" : outcome, count, Long::sum));
        return own.equals(server);
    }

    private double rate() {
        return seconds > 0 ? (double) answered / seconds : 0;
    }

    private double latency(String percentile) {
        return latencies.getValueAtPercentile(Double.parseDouble(percentile)) / 1e9;
    }

    private static String nameOf(String percentile) {
        return percentile.equals("100") ? "max" : "p" + percentile;
    }

    private static String describe(Map<String, Long> counts) {
        return counts.isEmpty()
                ? "none"
                : counts.entrySet().stream()
                        .map(count -> count.getKey() + " " + Units.count(count.getValue()))
                        .collect(Collectors.joining(", "));
    }
}
