package dev.glasshive.core.model.rollout;

import java.util.List;
import java.util.stream.Stream;

/**
 * How the two sides' answers to the same requests compare.
 *
 * @param requests those that both sides have answered
 * @param shed the copies that were dropped, so that they would not hold up a caller
 * @param values the number of finite floating-point values that were compared
 * @param ids those of the first few requests that disagree and have one
 */
record Agreement(
        long requests,
        long rows,
        long disagreeingRows,
        long values,
        double differenceSum,
        double maxDifference,
        List<String> ids,
        long shed) {
    static final Agreement NONE = new Agreement(0, 0, 0, 0, 0, 0, List.of(), 0);
    static final Agreement ONE_SHED = new Agreement(0, 0, 0, 0, 0, 0, List.of(), 1);

    private static final int MAX_IDS = 5;

    Agreement plus(Agreement other) {
        return new Agreement(
                requests + other.requests,
                rows + other.rows,
                disagreeingRows + other.disagreeingRows,
                values + other.values,
                // JSON has no infinity.
                Math.min(Double.MAX_VALUE, differenceSum + other.differenceSum),
                Math.max(maxDifference, other.maxDifference),
                other.ids.isEmpty()
                        ? ids
                        : Stream.concat(ids.stream(), other.ids.stream())
                                .distinct()
                                .limit(MAX_IDS)
                                .toList(),
                shed + other.shed);
    }

    double disagreement() {
        return (double) disagreeingRows / (double) Math.max(1, rows);
    }
}
