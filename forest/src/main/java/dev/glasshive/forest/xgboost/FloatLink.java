package dev.glasshive.forest.xgboost;

import dev.glasshive.forest.boosted.LinkFunction;
import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.ModelException;
import java.util.Arrays;

/** XGBoost's links. Each step is rounded to a float where XGBoost's is, so that a score at 0.5 gets the same label. */
enum FloatLink implements LinkFunction {
    IDENTITY,
    SIGMOID,
    EXP,
    SOFTMAX,
    HINGE,
    SORT;

    /** XGBoost caps the sigmoid's exponent here, where a float would soon overflow. */
    private static final float HIGHEST_EXPONENT = 88.7f;

    /** How near to 0 or 1 a base probability may be, in the releases that limit it. */
    private static final float LEAST_PROBABILITY = 1e-6f;

    static FloatLink of(String objective, Release release) throws ModelException {
        return switch (objective) {
            case "binary:logistic", "reg:logistic" -> SIGMOID;
            case "count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft" -> EXP;
            case "multi:softprob", "multi:softmax" -> SOFTMAX;
            case "binary:hinge" -> HINGE;
            case "reg:quantileerror" -> release.sortsQuantiles() ? SORT : IDENTITY;
            case "binary:logitraw",
                    "rank:ndcg",
                    "rank:map",
                    "rank:pairwise",
                    "reg:linear",
                    "reg:squarederror",
                    "reg:absoluteerror",
                    "reg:pseudohubererror",
                    "reg:squaredlogerror" -> IDENTITY;
            default ->
                throw new ModelException("XGBoost's objective " + Quote.of(objective)
                        + " is not supported; train with another, such as reg:squarederror or reg:quantileerror");
        };
    }

    /** The sum that stands for this base score. */
    float marginOf(float score, Release release) {
        if (this == SIGMOID) {
            float probability = release.limitsBaseProbability()
                    ? Math.min(Math.max(score, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)
                    : score;
            return (float) -Math.log(1 / probability - 1);
        }
        return this == EXP ? (float) Math.log(score) : score;
    }

    @Override
    public void apply(double[] row) {
        if (this == SOFTMAX) {
            softmax(row);
        } else if (this == SORT) {
            Arrays.sort(row);
        } else {
            for (int i = 0; i < row.length; i++) {
                row[i] = scoreOf((float) row[i]);
            }
        }
    }

    private float scoreOf(float sum) {
        return switch (this) {
            case SIGMOID -> 1 / (1 + exp(Math.min(-sum, HIGHEST_EXPONENT)));
            case EXP -> exp(sum);
            case HINGE -> sum > 0 ? 1 : 0;
            default -> sum;
        };
    }

    private static void softmax(double[] row) {
        double highest = row[0];
        for (double sum : row) {
            highest = Math.max(highest, sum);
        }
        double total = 0;
        for (int i = 0; i < row.length; i++) {
            row[i] = exp((float) row[i] - (float) highest);
            total += row[i];
        }
        for (int i = 0; i < row.length; i++) {
            row[i] = (float) row[i] / (float) total;
        }
    }

    private static float exp(float value) {
        return (float) Math.exp(value);
    }
}
