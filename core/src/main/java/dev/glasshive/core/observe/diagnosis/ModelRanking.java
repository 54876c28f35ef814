package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.cluster.wire.Tally;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.catalog.ModelEntry;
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

/** One page of all models, the worst first. It takes one pass over them, and keeps only as many as it has to. */
public record ModelRanking(List<Row> rows, int matching, Map<ModelState, Integer> states) {
    /** What to go by. */
    public enum Order {
        P99,
        REQUESTS,
        ERRORS,
        /** The mean wait for a slot, or the longest present wait if that is more. */
        QUEUE,
        /** Loads. */
        COLD,
        /** Time in a compute slot. */
        COMPUTE,
        MEMORY,
        NAME
    }

    /**
     * What is asked for.
     *
     * @param search part of the name, in any case
     */
    public record Query(
            Order order, Duration window, String search, Optional<ModelState> state, int offset, int limit) {}

    /** One model, with its figures for the window, on all nodes. {@code others} are the other nodes' tallies. */
    public record Row(ModelEntry model, WindowStats figures, List<Tally> others, long nowNanos) {
        public double queueSeconds() {
            long oldest = others.stream()
                    .mapToLong(Tally::getOldestWaitNanos)
                    .reduce(model.oldestWaitNanos(nowNanos), Math::max);
            return Math.max(
                    oldest / 1e9,
                    (figures.secondsIn(Stage.BATCH_QUEUE) + figures.secondsIn(Stage.WORKER_QUEUE))
                            / (double) Math.max(1, figures.requests()));
        }

        public int queueDepth() {
            return model.queueDepth()
                    + others.stream().mapToInt(Tally::getWaiting).sum();
        }

        public long memoryBytes() {
            return model.memoryBytes()
                    + others.stream().mapToLong(Tally::getMemoryBytes).sum();
        }

        /** False if it has certainly added nothing to the figures. */
        private boolean fill(int fromSecond) {
            others.forEach(tally -> figures.add(tally.getFigures()));
            return model.tally().addTo(figures, fromSecond) || !others.isEmpty();
        }
    }

    private record Candidate(ModelEntry model, double key, long requests) {}

    static Predicate<ModelEntry> named(String search) {
        String part = search.toLowerCase(Locale.ROOT);
        return model -> part.isEmpty() || model.name().toLowerCase(Locale.ROOT).contains(part);
    }

    static ModelRanking of(
            Collection<ModelEntry> models,
            Map<String, List<Tally>> others,
            Query query,
            int fromSecond,
            long nowNanos) {
        Comparator<Candidate> worstFirst = Comparator.comparingDouble((Candidate candidate) -> -candidate.key)
                .thenComparingLong(candidate -> -candidate.requests)
                .thenComparing(candidate -> candidate.model.name());
        PriorityQueue<Candidate> kept = new PriorityQueue<>(worstFirst.reversed());
        Map<ModelState, Integer> states = new EnumMap<>(ModelState.class);
        Predicate<ModelEntry> sought = named(query.search);
        WindowStats figures = new WindowStats();
        int matching = 0;
        for (ModelEntry model : models) {
            ModelState state = model.highest().status().state();
            states.merge(state, 1, Integer::sum);
            if (query.state.orElse(state) != state || !sought.test(model)) {
                continue;
            }
            matching++;
            Row row = new Row(model, figures, others.getOrDefault(model.name(), List.of()), nowNanos);
            boolean used = query.order != Order.NAME && row.fill(fromSecond);
            Candidate candidate = new Candidate(model, keyOf(query.order, row), figures.requests());
            if (used) {
                figures.clear();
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
                .map(candidate -> new Row(
                        candidate.model,
                        new WindowStats(),
                        others.getOrDefault(candidate.model.name(), List.of()),
                        nowNanos))
                .toList();
        rows.forEach(row -> row.fill(fromSecond));
        return new ModelRanking(rows, matching, states);
    }

    private static double keyOf(Order order, Row row) {
        WindowStats figures = row.figures;
        return switch (order) {
            case P99 -> figures.requests() == 0 ? 0 : figures.quantileSeconds(0.99);
            case REQUESTS -> (double) figures.requests();
            case ERRORS -> (double) figures.errors();
            case QUEUE -> row.queueSeconds();
            case COLD -> (double) figures.count(ModelOccurrence.LOAD);
            case COMPUTE -> figures.slotSeconds();
            case MEMORY -> (double) row.memoryBytes();
            case NAME -> 0;
        };
    }
}
