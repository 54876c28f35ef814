package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.ALWAYS;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.observe.diagnosis.ModelRanking;
import dev.glasshive.core.observe.history.Harm;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One page of the ranking of models. */
record RankingReport(String by, String since, int matching, Map<String, Integer> states, List<ModelRow> models) {
    private static final int DEFAULT_LIMIT = 20;
    private static final int MAX_LIMIT = 10_000;
    private static final int MAX_OFFSET = 1_000_000;

    record ModelRow(
            String name,
            String state,
            @JsonInclude(NON_EMPTY) String reason,
            @JsonInclude(NON_EMPTY) String framework,
            @JsonUnwrapped Quantiles quantiles,
            float queueSeconds,
            int queueDepth,
            long coldLoads,
            float computeSeconds,
            long memoryBytes,
            long affectedRequests,
            long slowRequests,
            long nonFiniteRequests) {}

    /** The latency quantiles, with the number of requests that they rest on. They are null if there were no requests. */
    record Quantiles(
            long requests,
            long errors,
            @JsonInclude(ALWAYS) @Nullable Float p50Seconds,
            @JsonInclude(ALWAYS) @Nullable Float p99Seconds) {
        static Quantiles of(WindowStats stats) {
            long requests = stats.requests();
            return new Quantiles(
                    requests,
                    stats.errors(),
                    requests == 0 ? null : (float) stats.quantileSeconds(0.5),
                    requests == 0 ? null : (float) stats.quantileSeconds(0.99));
        }
    }

    static ModelRanking.Query readQuery(HttpExchange exchange) {
        QueryParameters parameters = new QueryParameters(exchange, "by", "since", "limit", "offset", "search", "state");
        return new ModelRanking.Query(
                parameters.choice("by", ModelRanking.Order.values()).orElse(ModelRanking.Order.P99),
                parameters.since(),
                parameters.get("search", text -> text).orElse(""),
                parameters.choice("state", ModelState.values()),
                parameters
                        .get("offset", text -> Values.integer(text, 0, MAX_OFFSET))
                        .orElse(0),
                parameters
                        .get("limit", text -> Values.integer(text, 1, MAX_LIMIT))
                        .orElse(DEFAULT_LIMIT));
    }

    static RankingReport of(ModelRanking.Query query, ModelRanking ranking) {
        Map<String, Integer> states = new LinkedHashMap<>();
        ranking.states().forEach((state, count) -> states.put(Text.lowerCase(state), count));
        return new RankingReport(
                Text.lowerCase(query.order()),
                Values.formatDuration(query.window()),
                ranking.matching(),
                states,
                ranking.rows().stream().map(RankingReport::modelRow).toList());
    }

    private static ModelRow modelRow(ModelRanking.Row row) {
        ModelStatus status = row.model().defaultVersion().status();
        Harm harm = row.harm();
        return new ModelRow(
                row.model().name(),
                Text.lowerCase(status.state()),
                status.reason(),
                row.model().framework(),
                Quantiles.of(row.stats()),
                (float) row.queueSeconds(),
                row.gauges().waiting(),
                row.stats().count(ModelOccurrence.LOAD),
                (float) row.stats().slotSeconds(),
                row.gauges().memoryBytes(),
                harm.impact(),
                harm.slow(),
                harm.nonFinite());
    }
}
