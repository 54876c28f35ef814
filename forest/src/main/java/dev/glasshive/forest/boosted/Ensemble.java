package dev.glasshive.forest.boosted;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelContext;
import java.util.List;

/**
 * What a reader makes of a file. It holds no memory outside the heap.
 *
 * @param inputType the type in which the library compares features
 * @param columns empty if the features have no names
 * @param missing a value that stands for a missing one, as NaN does; usually NaN itself
 * @param baseMargins the value from which each sum starts
 * @param link gives the scores, which for a classifier are probabilities
 * @param multiclass whether several scores are those of classes, and not of separate targets
 * @param outputs as MLServer's runtime for the library has them
 */
public record Ensemble(
        ForestBuilder trees,
        DataType inputType,
        List<Column> columns,
        float missing,
        List<Double> baseMargins,
        LinkFunction link,
        boolean multiclass,
        List<Output> outputs) {
    /** Gives one warning, however many columns have unknown categories. */
    public void warnOfUnknownCategories(ModelContext context) {
        columns.stream()
                .filter(Column::hasUnknownCategories)
                .findFirst()
                .ifPresent(column -> context.warn("the file does not tell the categories of " + Quote.of(column.name())
                        + ", so the model takes only a matrix, with each category's code. "
                        + column.whyCategoriesUnknown()));
    }
}
