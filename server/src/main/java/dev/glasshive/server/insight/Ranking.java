package dev.glasshive.server.insight;

import dev.glasshive.server.catalog.ModelEntry;
import dev.glasshive.server.catalog.ModelState;
import dev.glasshive.server.timing.Figures;
import dev.glasshive.server.timing.Happening;
import dev.glasshive.server.timing.Stage;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;

/** One page of all models, the worst first. It takes one pass over them, and keeps only as many as it has to. */
public record Ranking(List<Row> rows, int matching, Map<ModelState, Integer> states) {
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

    /** One model, with its figures for the window. */
    public record Row(ModelEntry model, Figures figures, double queueSeconds) {}

    private record Candidate(ModelEntry model, double key, long requests) {}

    static Ranking of(Collection<ModelEntry> models, Query query, int fromSecond, long nowNanos) {
        Comparator<Candidate> worstFirst = Comparator.comparingDouble((Candidate candidate) -> -candidate.key)
                .thenComparingLong(candidate -> -candidate.requests)
                .thenComparing(candidate -> candidate.model.name());
        PriorityQueue<Candidate> kept = new PriorityQueue<>(worstFirst.reversed());
        Map<ModelState, Integer> states = new EnumMap<>(ModelState.class);
        String search = query.search.toLowerCase(Locale.ROOT);
        Figures figures = new Figures();
        int matching = 0;
        for (ModelEntry model : models) {
            ModelState state = model.highest().status().state();
            states.merge(state, 1, Integer::sum);
            if (query.state.orElse(state) != state
                    || !(search.isEmpty()
                            || model.name().toLowerCase(Locale.ROOT).contains(search))) {
                continue;
            }
            matching++;
            boolean used = query.order != Order.NAME && model.tally().addTo(figures, fromSecond);
            Candidate candidate =
                    new Candidate(model, keyOf(query.order, model, figures, nowNanos), figures.requests());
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
        return new Ranking(
                kept.stream()
                        .sorted(worstFirst)
                        .skip(query.offset)
                        .map(candidate -> rowOf(candidate.model, fromSecond, nowNanos))
                        .toList(),
                matching,
                states);
    }

    private static Row rowOf(ModelEntry model, int fromSecond, long nowNanos) {
        Figures figures = new Figures();
        model.tally().addTo(figures, fromSecond);
        return new Row(model, figures, keyOf(Order.QUEUE, model, figures, nowNanos));
    }

    private static double keyOf(Order order, ModelEntry model, Figures figures, long nowNanos) {
        return switch (order) {
            case P99 -> figures.requests() == 0 ? 0 : figures.quantileSeconds(0.99);
            case REQUESTS -> (double) figures.requests();
            case ERRORS -> (double) figures.errors();
            case QUEUE ->
                Math.max(
                        model.oldestWaitNanos(nowNanos) / 1e9,
                        (figures.secondsIn(Stage.BATCH_QUEUE) + figures.secondsIn(Stage.WORKER_QUEUE))
                                / (double) Math.max(1, figures.requests()));
            case COLD -> (double) figures.count(Happening.LOAD);
            case COMPUTE -> figures.slotSeconds();
            case MEMORY -> (double) model.memoryBytes();
            case NAME -> 0;
        };
    }
}
