package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.observe.history.Harm;
import dev.glasshive.core.observe.history.HistoryReader;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.function.Predicate;

/** One page of the models, worst first. Ranking takes one pass, and keeps only the models up to the end of the page. */
public record ModelRanking(List<Row> rows, int matching, Map<ModelState, Integer> states) {
    private static final double ABOVE_ANY_LATENCY = 1000;

    /** The key that the models are sorted by. */
    public enum Order {
        /** The requests that failed or were too slow, if those are more than the model's objective allows. */
        IMPACT,
        /** Models with too few requests for a quantile come after all others. */
        P99,
        REQUESTS,
        ERRORS,
        /** The mean wait for a slot, or the longest present wait if that is more. */
        QUEUE,
        /** The number of loads. */
        COLD,
        /** The time spent in a compute slot. */
        COMPUTE,
        MEMORY,
        NAME
    }

    /**
     * The parameters of a ranking.
     *
     * @param search text that the name must contain, ignoring case
     */
    public record Query(
            Order order, Duration window, String search, Optional<ModelState> state, int offset, int limit) {}

    /** One model, with the sum of all nodes' statistics for the window. */
    public record Row(ModelEntry model, WindowStats stats, List<PeerQuery.ModelUsage> peers, long nowNanos) {
        public ModelGauges gauges() {
            return peers.stream()
                    .map(PeerQuery.ModelUsage::gauges)
                    .reduce(ModelGauges.of(model, nowNanos), ModelGauges::plus);
        }

        public Harm harm() {
            return model.stats().harmIn(stats);
        }

        public double queueSeconds() {
            double queued = stats.secondsIn(Stage.BATCH_QUEUE) + stats.secondsIn(Stage.WORKER_QUEUE);
            return Math.max(gauges().oldestWaitNanos() / 1e9, queued / (double) Math.max(1, stats.requests()));
        }

        /** Adds every node's window to {@link #stats}. Returns false if no node has any history of the model. */
        private boolean fill(HistoryReader.Totals totals) {
            peers.forEach(peer -> peer.stats().addTo(stats));
            return totals.addTo(model.stats(), stats) || !peers.isEmpty();
        }
    }

    private record Candidate(ModelEntry model, List<PeerQuery.ModelUsage> peers, double key, long requests) {}

    static Predicate<ModelEntry> nameContains(String search) {
        String part = search.strip().toLowerCase(Locale.ROOT);
        return model -> part.isEmpty() || model.name().toLowerCase(Locale.ROOT).contains(part);
    }

    static ModelRanking of(
            Collection<ModelEntry> models,
            Map<String, List<PeerQuery.ModelUsage>> peers,
            Query query,
            HistoryReader.Totals totals,
            long nowNanos) {
        Comparator<Candidate> worstFirst = Comparator.comparingDouble((Candidate candidate) -> -candidate.key)
                .thenComparingLong(candidate -> -candidate.requests)
                .thenComparing(candidate -> candidate.model.name());
        PriorityQueue<Candidate> kept = new PriorityQueue<>(worstFirst.reversed());
        Map<ModelState, Integer> states = new EnumMap<>(ModelState.class);
        Predicate<ModelEntry> matches = nameContains(query.search);
        WindowStats stats = new WindowStats();
        int matching = 0;
        for (ModelEntry model : models) {
            ModelState state = model.defaultVersion().status().state();
            states.merge(state, 1, Integer::sum);
            if (query.state.orElse(state) != state || !matches.test(model)) {
                continue;
            }
            matching++;
            Row row = new Row(model, stats, peers.getOrDefault(model.name(), List.of()), nowNanos);
            boolean used = query.order != Order.NAME && row.fill(totals);
            Candidate candidate = new Candidate(model, row.peers, keyOf(query.order, row), stats.requests());
            if (used) {
                stats.clear();
            }
            if (kept.size() < query.offset + query.limit) {
                kept.add(candidate);
            } else if (worstFirst.compare(candidate, kept.element()) < 0) {
                kept.remove();
                kept.add(candidate);
            }
        }
        List<Row> rows = kept.stream()
                .sorted(worstFirst)
                .skip(query.offset)
                .map(candidate -> new Row(candidate.model, new WindowStats(), candidate.peers, nowNanos))
                .toList();
        rows.forEach(row -> row.fill(totals));
        return new ModelRanking(rows, matching, states);
    }

    private static double keyOf(Order order, Row row) {
        WindowStats stats = row.stats;
        return switch (order) {
            case IMPACT -> impactOf(row);
            case P99 ->
                stats.requests() == 0
                        ? 0
                        : stats.quantileSeconds(0.99)
                                + (stats.requests() >= SlownessCauses.MIN_REQUESTS ? ABOVE_ANY_LATENCY : 0);
            case REQUESTS -> (double) stats.requests();
            case ERRORS -> (double) stats.errors();
            case QUEUE -> row.queueSeconds();
            case COLD -> (double) stats.count(ModelOccurrence.LOAD);
            case COMPUTE -> stats.slotSeconds();
            case MEMORY -> (double) row.gauges().memoryBytes();
            case NAME -> 0;
        };
    }

    /** Requests that are stuck in a queue are in no history yet, so they are added. */
    private static double impactOf(Row row) {
        long ended = row.stats.requests() == 0 ? 0 : row.harm().impact();
        boolean waits = !row.peers.isEmpty() || row.model.queueDepth() > 0;
        return (double) ended
                + (waits && row.gauges().oldestWaitNanos() >= SlownessCauses.STUCK_NANOS
                        ? row.gauges().waiting()
                        : 0);
    }
}
