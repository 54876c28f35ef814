package dev.glasshive.forest.lightgbm;

import dev.glasshive.forest.boosted.Ensemble;
import dev.glasshive.forest.boosted.Output;
import dev.glasshive.forest.document.HeapBudget;
import dev.glasshive.forest.document.JsonDocument;
import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.forest.engine.Precision;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads what LightGBM's save_model writes: a header, the trees, the parameters, and the categories of a data frame. */
public final class LightgbmReader {
    private static final String TREE = "Tree";
    private static final String END_OF_TREES = "end of trees";
    private static final String END_OF_PARAMETERS = "end of parameters";
    private static final String CATEGORIES = "pandas_categorical";
    private static final Set<String> LAST_LINES = Set.of(END_OF_PARAMETERS, "end of parser", CATEGORIES);
    private static final Set<String> VERSIONS = Set.of("v2", "v3", "v4");
    private static final Pattern INDEX = Pattern.compile("(?<=[ ,])\\d{1,9}(?=[,\\]])");

    private final HeapBudget budget = new HeapBudget();
    private final Lines lines;
    private final BitSet categorical = new BitSet();
    private final List<List<?>> categories = new ArrayList<>();
    private long features;
    private int classes = 1;
    private int scores = -1;
    private int claimedTrees = -1;
    private boolean averages;
    private ObjectiveLink objective = ObjectiveLink.NONE;
    private String[] names = {};
    private String[] infos = {};

    private LightgbmReader(InputStream in) {
        this.lines = new Lines(in, budget);
    }

    public static Ensemble read(Path file, ModelContext context) throws IOException, ModelException, CycleException {
        try (InputStream in = Files.newInputStream(file)) {
            return new LightgbmReader(in).ensemble(context);
        }
    }

    private Ensemble ensemble(ModelContext context) throws IOException, ModelException, CycleException {
        readHeader();
        ForestBuilder forest = new ForestBuilder(Precision.FP64, features, scores);
        int trees = 0;
        for (; lines.key().equals(TREE); trees++) {
            TreeLines tree = new TreeLines(trees);
            while (nextInSection()) {
                tree.read(lines);
            }
            budget.take(HeapBudget.OBJECT_BYTES);
            tree.addTo(forest, trees % scores);
        }
        if ((claimedTrees >= 0 && trees != claimedTrees) || trees % scores != 0) {
            throw new ModelException("it has " + trees + " trees, which does not fit its tree_sizes or its classes");
        }
        readTrailer();
        ObjectiveLink link = averages ? objective.averagedOver(trees / scores) : objective;
        Ensemble ensemble = new Ensemble(
                forest,
                DataType.FP64,
                columns(),
                Float.NaN,
                Collections.nCopies(scores, 0.0),
                link,
                scores > 1,
                List.of(new Output(Output.PREDICT, DataType.FP64, link, Output.Form.SCORES)));
        ensemble.warnOfUnknownCategories(context);
        return ensemble;
    }

    /** Moves to the next line, and returns false if that ends the header or a tree. */
    private boolean nextInSection() throws IOException, ModelException {
        lines.nextBefore(END_OF_TREES);
        return !lines.key().equals(TREE) && !lines.key().equals(END_OF_TREES);
    }

    private void readHeader() throws IOException, ModelException {
        while (nextInSection()) {
            switch (lines.key()) {
                case "version" -> {
                    if (!VERSIONS.contains(lines.text())) {
                        throw lines.problem("is " + Quote.of(lines.text())
                                + ", and only v2 to v4 are supported; save the model with LightGBM 4");
                    }
                }
                case "num_class" -> classes = lines.count();
                case "num_tree_per_iteration" -> scores = lines.count();
                case "max_feature_idx" -> features = lines.count() + 1L;
                case "objective" -> objective = ObjectiveLink.parse(lines);
                case "average_output" -> averages = true;
                case "feature_names" -> names = lines.words();
                case "feature_infos" -> infos = lines.words();
                case "tree_sizes" -> claimedTrees = lines.ints().length;
                case "tree", "\uFEFFtree", "\uFEFF", "label_index", "monotone_constraints" -> {}
                default -> throw lines.unknown();
            }
        }
        scores = scores < 0 ? classes : scores;
        if (scores != classes) {
            throw new ModelException("it has " + classes + " classes, and " + scores + " trees in an iteration");
        }
        if (names.length != features || infos.length != features) {
            throw new ModelException("it claims " + features + " features, and has " + names.length
                    + " in feature_names and " + infos.length + " in feature_infos");
        }
    }

    private void readTrailer() throws IOException, ModelException {
        // Python's save_model ends a file with the categories, and other callers of LightGBM with the parameters.
        boolean whole = false;
        while (lines.next()) {
            if (lines.key().equals("parameters")) {
                readParameters();
            }
            whole = LAST_LINES.contains(lines.key());
            if (lines.key().equals(CATEGORIES)
                    && JsonDocument.parse(lines.text(), CATEGORIES, budget) instanceof List<?> lists) {
                categories.clear();
                for (Object list : lists) {
                    if (!(list instanceof List<?> values) || !values.stream().allMatch(LightgbmReader::isCategory)) {
                        throw lines.problem("has a category that is not a string, a number or a boolean");
                    }
                    categories.add(values);
                }
            }
        }
        if (!whole) {
            throw new ModelException(
                    "it is cut short: its last line is not '" + END_OF_PARAMETERS + "' or " + CATEGORIES);
        }
    }

    private void readParameters() throws IOException, ModelException {
        while (!lines.key().equals(END_OF_PARAMETERS)) {
            lines.nextBefore(END_OF_PARAMETERS);
            if (lines.key().equals("[categorical_feature")) {
                INDEX.matcher(lines.text())
                        .results()
                        .mapToInt(index -> Integer.parseInt(index.group()))
                        .filter(index -> index < features)
                        .forEach(categorical::set);
            }
        }
    }

    private static boolean isCategory(Object value) {
        return value instanceof String || value instanceof Number || value instanceof Boolean;
    }

    private List<Column> columns() {
        if ((categories.isEmpty() && IntStream.range(0, names.length).allMatch(i -> names[i].equals("Column_" + i)))
                || Arrays.stream(names).distinct().count() < names.length) {
            return List.of();
        }
        return PandasCategories.columns(names, infos, categorical, categories);
    }
}
