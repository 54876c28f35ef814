package dev.glasshive.forest.xgboost;

import dev.glasshive.forest.document.Fields;
import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.ModelException;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** The part of a file that holds the trees, in the layout of gbtree or of dart. */
final class Booster {
    private static final String WEIGHTS = "weight_drop";
    private static final Set<String> FIELDS = Set.of("name", "model", "gbtree", WEIGHTS);
    private static final Set<String> MODEL_FIELDS =
            Set.of("cats", "gbtree_model_param", "iteration_indptr", "tree_info", "trees", WEIGHTS);

    final Fields model;
    final List<Fields> trees;
    private final int[] outputs;
    private final float[] weights;

    Booster(Fields learner) throws ModelException {
        Fields booster = learner.object("gradient_booster");
        String name = booster.string("name");
        if (!name.equals("gbtree") && !name.equals("dart")) {
            throw new ModelException("XGBoost's booster " + Quote.of(name)
                    + " is not supported; train with gbtree or dart, or export the model to ONNX");
        }
        if (learner.has("learner_train_param")) {
            throw new ModelException("it holds the settings that save_config gives, and no trees; use save_model");
        }
        booster.allowOnly(FIELDS);
        model = (booster.has("gbtree") ? booster.object("gbtree") : booster).object("model");
        model.allowOnly(MODEL_FIELDS);
        trees = model.list("trees", Fields.class);
        outputs = model.ints("tree_info");
        Fields weighted = booster.has("gbtree") ? booster : model;
        if (weighted.has(WEIGHTS) || booster.has("gbtree")) {
            weights = weighted.floats(WEIGHTS);
        } else {
            weights = new float[trees.size()];
            Arrays.fill(weights, 1);
        }
        int claimed = model.object("gbtree_model_param").count("num_trees");
        if (trees.size() != claimed || outputs.length != claimed || weights.length != claimed) {
            throw new ModelException("it claims " + claimed + " trees, and has " + trees.size() + ", with "
                    + outputs.length + " entries in tree_info and " + weights.length + " weights");
        }
    }

    boolean needsBaseWeights() throws ModelException {
        for (Fields tree : trees) {
            if (TreeReader.needsBaseWeights(tree)) {
                return true;
            }
        }
        return false;
    }

    /** The trees up to the end of the best iteration, or all if the file names none. */
    int treesOfBestIteration(Fields attributes, Estimator estimator, int scores) throws ModelException {
        if (!attributes.has("best_iteration")) {
            return trees.size();
        }
        long iterations = attributes.count("best_iteration") + 1L;
        Fields parameters = model.object("gbtree_model_param");
        Fields state = estimator.state();
        long perScore;
        if (model.has("iteration_indptr")) {
            int[] ends = model.ints("iteration_indptr");
            return iterations < ends.length
                    ? Math.max(0, Math.min(ends[(int) iterations], trees.size()))
                    : trees.size();
        } else if (parameters.has("num_parallel_tree")) {
            perScore = iterations * parameters.count("num_parallel_tree");
        } else if (attributes.has("best_ntree_limit")) {
            // Before 1.6 a file does not say how many trees an iteration has.
            perScore = attributes.count("best_ntree_limit");
        } else if (state != null && state.has("best_ntree_limit")) {
            perScore = state.count("best_ntree_limit");
        } else {
            perScore = iterations;
        }
        return (int) Math.min(Math.min(perScore, trees.size()) * scores, trees.size());
    }

    /** Adds the first trees. */
    void addTo(ForestBuilder forest, int count) throws ModelException, CycleException {
        for (int i = 0; i < count; i++) {
            new TreeReader(trees.get(i)).addTo(forest, outputs[i], weights[i]);
        }
    }
}
