package dev.glasshive.core.request;

import dev.glasshive.common.Text;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.TensorSpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Matches a request's inputs to the columns of a model's matrix. */
final class ColumnMatching {
    private ColumnMatching() {}

    static boolean isMatrix(TensorSpec spec) {
        return spec.shape() == null || spec.shape().size() == 2;
    }

    /** Returns the inputs in the order of the model's columns, each of which must be there once. */
    static List<RequestInput> byName(Contract contract, List<RequestInput> inputs) {
        List<Column> columns = contract.signature().columns();
        checkCategoriesKnown(columns);
        @Nullable RequestInput[] ordered = new RequestInput[columns.size()];
        List<String> unknown = new ArrayList<>();
        for (RequestInput input : inputs) {
            int position = contract.index().column(input.name());
            if (position == SignatureIndex.ABSENT) {
                unknown.add(input.name());
            } else if (ordered[position] == null) {
                ordered[position] = input;
            } else {
                throw givenTwice(columns.get(position).name());
            }
        }
        if (unknown.isEmpty() && inputs.size() == columns.size()) {
            return List.of(ordered);
        }
        List<String> missing = IntStream.range(0, ordered.length)
                .filter(position -> ordered[position] == null)
                .mapToObj(position -> columns.get(position).name())
                .toList();
        List<String> problems = new ArrayList<>();
        if (!unknown.isEmpty()) {
            problems.add("the model does not have " + listed(unknown));
        }
        if (!missing.isEmpty()) {
            problems.add("the request lacks " + listed(missing));
        }
        throw Refusal.invalid(String.join("; ", problems));
    }

    /** Checks the columns of a data frame for a matrix whose columns have no names, and returns them as they came. */
    static List<RequestInput> inOrder(TensorSpec matrix, List<RequestInput> inputs) {
        Set<String> names = new HashSet<>();
        for (RequestInput input : inputs) {
            if (!names.add(input.name())) {
                throw givenTwice(input.name());
            }
        }
        long width = matrix.shape() == null ? TensorSpec.FREE : matrix.shape().get(1);
        if (width != TensorSpec.FREE && width != inputs.size()) {
            throw Refusal.invalid("the model's input " + Text.quote(matrix.name()) + " has a width of " + width
                    + ", and the request has "
                    + listed(inputs.stream().map(RequestInput::name).toList()));
        }
        return inputs;
    }

    /** Returns the shape of the matrix that these columns make. */
    static long[] shapeOf(List<RequestInput> columns) {
        RequestInput first = columns.get(0);
        for (RequestInput column : columns) {
            if (!column.isColumn()) {
                throw column.invalid(
                        "expected shape [N] or [N, 1] for a column, found " + Arrays.toString(column.shape()));
            }
            if (column.shape()[0] != first.shape()[0]) {
                throw column.invalid("its length is " + column.shape()[0] + ", and that of " + Text.quote(first.name())
                        + " is " + first.shape()[0] + "; all columns must be equally long");
            }
        }
        return new long[] {first.shape()[0], columns.size()};
    }

    /** A category that is a number would otherwise be taken for a code, and get another category's answer. */
    private static void checkCategoriesKnown(List<Column> columns) {
        for (Column column : columns) {
            if (column.hasUnknownCategories()) {
                throw Refusal.invalid("the model's file does not tell the categories of the column "
                        + Text.quote(column.name())
                        + ", so send one matrix with each category's code instead of columns. "
                        + column.whyCategoriesUnknown());
            }
        }
    }

    private static Refusal givenTwice(String column) {
        return Refusal.invalid("the column " + Text.quote(column) + " is given twice");
    }

    private static String listed(List<String> names) {
        return (names.size() == 1 ? "the column " : "the " + names.size() + " columns ") + Text.quoteAll(names);
    }
}
