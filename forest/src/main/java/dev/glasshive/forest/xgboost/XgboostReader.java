package dev.glasshive.forest.xgboost;

import dev.glasshive.forest.boosted.Ensemble;
import dev.glasshive.forest.document.Fields;
import dev.glasshive.forest.document.HeapBudget;
import dev.glasshive.forest.document.JsonDocument;
import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.document.Ubjson;
import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.forest.engine.Precision;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads what XGBoost's save_model writes. */
public final class XgboostReader {
    /** Statistics of the training, which are half of a file. */
    private static final Set<String> STATISTICS = Set.of("leaf_child_counts", "loss_changes", "parents", "sum_hessian");

    private static final Set<String> USUALLY_UNUSED =
            Set.of("leaf_child_counts", "loss_changes", "parents", "sum_hessian", "base_weights");
    private static final Set<String> PARAMETERS =
            Set.of("base_score", "boost_from_average", "num_class", "num_feature", "num_target");

    private final HeapBudget budget = new HeapBudget();
    private final Release release;
    private final Fields learner;
    private final Booster booster;

    /** Which trees of a model that stopped early are used. Its file has them all. */
    public enum Trees {
        ALL,
        UP_TO_BEST_ITERATION,
        /** A scikit-learn class stops at the best iteration, and a Booster does not. */
        AS_THE_SAVING_CLASS
    }

    private XgboostReader(Path file, boolean binary, Set<String> skipped) throws IOException, ModelException {
        try (InputStream in = Files.newInputStream(file)) {
            Object parsed = binary
                    ? Ubjson.parse(in, Files.size(file), skipped, budget)
                    : JsonDocument.parse(in, skipped, budget);
            if (!(parsed instanceof Fields document)) {
                throw new ModelException("it does not hold an object");
            }
            learner = document.object("learner");
            release = Release.of(document);
            booster = new Booster(learner);
        }
    }

    /** Reads UBJSON if the file is binary, and otherwise JSON. */
    public static Ensemble read(Path file, boolean binary, Trees trees, ModelContext context)
            throws IOException, ModelException, CycleException {

        // A tree says only after base_weights whether it needs them. Few do, so those files are parsed twice.
        XgboostReader reader = withoutBaseWeights(file, binary).orElse(null);
        return (reader == null ? new XgboostReader(file, binary, STATISTICS) : reader).ensemble(trees, context);
    }

    /** Empty if the trees need them. What was parsed is then garbage before the second parse begins. */
    private static Optional<XgboostReader> withoutBaseWeights(Path file, boolean binary)
            throws IOException, ModelException {
        XgboostReader reader = new XgboostReader(file, binary, USUALLY_UNUSED);
        return reader.booster.needsBaseWeights() ? Optional.empty() : Optional.of(reader);
    }

    private Ensemble ensemble(Trees trees, ModelContext context) throws IOException, ModelException, CycleException {
        String objective = learner.object("objective").string("name");
        FloatLink link = FloatLink.of(objective, release);
        Fields parameters = learner.object("learner_model_param");
        parameters.allowOnly(PARAMETERS);
        int features = parameters.count("num_feature");
        int classes = parameters.count("num_class");
        int scores = Math.max(1, Math.max(classes, parameters.count("num_target", 1)));
        ForestBuilder forest = new ForestBuilder(Precision.FP32, features, scores);

        Fields attributes = learner.object("attributes");
        Estimator estimator = Estimator.of(attributes, budget);
        int all = booster.trees.size();
        int used = trees == Trees.ALL ? all : booster.treesOfBestIteration(attributes, estimator, scores);
        if (used < all && trees == Trees.AS_THE_SAVING_CLASS && estimator.state() == null) {
            context.warn("all " + all + " trees are used, as Booster.predict does, though training found the first "
                    + used + " best; to use only those, save booster[: booster.best_iteration + 1]");
            used = all;
        }
        booster.addTo(forest, used);

        boolean logit = objective.equals("binary:logitraw") && release.hasLogitrawBaseProbability();
        Ensemble ensemble = new Ensemble(
                forest,
                DataType.FP32,
                FeatureColumns.read(learner, booster.model, features, release, budget),
                estimator.missing(),
                baseMargins(parameters, logit ? FloatLink.SIGMOID : link, scores),
                link,
                classes > 1,
                estimator.outputs(objective, link, classes, scores, release));
        ensemble.warnOfUnknownCategories(context);
        return ensemble;
    }

    /** The base score is one number, or from 3.1 a list in brackets. */
    private List<Double> baseMargins(Fields parameters, FloatLink link, int scores) throws ModelException {
        String text = parameters.string("base_score").strip();
        boolean bracketed = text.startsWith("[") && text.endsWith("]");
        List<Double> margins = new ArrayList<>();
        try {
            for (String score : (bracketed ? text.substring(1, text.length() - 1) : text).split(",", scores)) {
                margins.add((double) link.marginOf(Float.parseFloat(score), release));
            }
        } catch (NumberFormatException e) {
            margins.clear();
        }
        if ((margins.size() != 1 && margins.size() != scores) || margins.contains(Double.NaN)) {
            throw parameters.problem(
                    "base_score",
                    "is " + Quote.of(text) + "; expected a score of its objective, or one for each output");
        }
        return margins.size() == scores ? margins : Collections.nCopies(scores, margins.get(0));
    }
}
