package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Compares two answers to one request, row by row. If the outputs have labels, a row disagrees when a label has changed,
 * since the scores of a retrained classifier always move. Without labels, it disagrees when a number has moved.
 */
final class AnswerComparison {
    private static final double RELATIVE_TOLERANCE = 0.01;
    private static final double ABSOLUTE_TOLERANCE = 1e-6;

    /** Probabilities in half precision add up to 1 only this closely. */
    private static final double SUM_TOLERANCE = 0.01;

    private static final int MAX_ID_CHARACTERS = 64;

    private final int rows;
    private final BitSet changedLabels = new BitSet();
    private final BitSet movedNumbers = new BitSet();
    private boolean hasLabels;
    private long values;
    private double differenceSum;
    private double maxDifference;

    private AnswerComparison(int rows) {
        this.rows = rows;
    }

    /** Says why callers could not read the new outputs as they read the old ones, if that is so. Further outputs do no harm. */
    static Optional<String> mismatch(List<Tensor> old, List<Tensor> fresh) {
        return old.stream()
                .flatMap(output ->
                        mismatch(
                                output.name(),
                                formOf(output),
                                named(fresh, output).map(AnswerComparison::formOf))
                                .stream())
                .findFirst();
    }

    /** The same for two signatures. An open one says nothing until the model has answered. */
    static Optional<String> mismatch(Signature old, Signature fresh) {
        return old.outputs().stream()
                .filter(output -> !old.open() && !fresh.open() && !output.optional())
                .flatMap(output -> mismatch(
                        output.name(),
                        output.type().name(),
                        Optional.ofNullable(fresh.output(output.name()))
                                .map(other -> other.type().name()))
                        .stream())
                .findFirst();
    }

    /** The answers must have no {@link #mismatch}. */
    static Agreement of(List<Tensor> old, List<Tensor> fresh, @Nullable String id) {
        // Outputs that do not share a first axis have no rows, and the whole answer counts as one.
        List<Long> lengths = old.stream()
                .map(output -> output.rank() == 0 ? 1 : output.dimension(0))
                .distinct()
                .toList();
        AnswerComparison comparison = new AnswerComparison(
                lengths.size() == 1 ? (int) Math.max(1, Math.min(Integer.MAX_VALUE, lengths.get(0))) : 1);
        old.forEach(output -> comparison.add(output, named(fresh, output).orElseThrow()));
        int disagreeing = (comparison.hasLabels ? comparison.changedLabels : comparison.movedNumbers).cardinality();
        return new Agreement(
                1,
                comparison.rows,
                disagreeing,
                comparison.values,
                Math.min(Double.MAX_VALUE, comparison.differenceSum),
                comparison.maxDifference,
                disagreeing == 0 || id == null || id.isEmpty()
                        ? List.of()
                        : List.of(Text.shorten(id, MAX_ID_CHARACTERS)),
                0);
    }

    private void add(Tensor old, Tensor fresh) {
        if (!Arrays.equals(old.shape(), fresh.shape())) {
            changedLabels.set(0, rows);
            movedNumbers.set(0, rows);
        } else if (old.type().isFloatingPoint()) {
            addNumbers(old, fresh);
        } else {
            addLabels(old, fresh);
        }
    }

    private void addLabels(Tensor old, Tensor fresh) {
        hasLabels = true;
        ByteBuffer before = old.data();
        ByteBuffer after = fresh.data();
        int width = old.elementCount() / rows;
        for (int i = 0; i < old.elementCount(); i++) {
            boolean same = old.type() == DataType.BYTES
                    ? Elements.nextBytes(before).equals(Elements.nextBytes(after))
                    : Elements.nextInteger(before, old.type()) == Elements.nextInteger(after, old.type());
            if (!same) {
                changedLabels.set(i / width);
            }
        }
    }

    /** If each row holds the probabilities of several classes, the likeliest class is its label. */
    private void addNumbers(Tensor old, Tensor fresh) {
        ByteBuffer before = old.data();
        ByteBuffer after = fresh.data();
        int width = old.elementCount() / rows;
        boolean probabilities = width > 1;
        BitSet otherClass = new BitSet();
        for (int row = 0; row < rows && width > 0; row++) {
            RowSummary was = new RowSummary();
            RowSummary is = new RowSummary();
            for (int column = 0; column < width; column++) {
                addPair(
                        row,
                        was.add(column, Elements.nextFloat(before, old.type())),
                        is.add(column, Elements.nextFloat(after, old.type())));
            }
            probabilities &= was.isDistribution();
            otherClass.set(row, was.likeliest != is.likeliest || !is.isDistribution());
        }
        if (probabilities) {
            hasLabels = true;
            changedLabels.or(otherClass);
        }
    }

    private void addPair(int row, double before, double after) {
        double difference = Math.abs(before - after);
        boolean moved = Double.compare(before, after) != 0;
        if (Double.isFinite(difference)) {
            values++;
            differenceSum += difference;
            maxDifference = Math.max(maxDifference, difference);
            moved = difference > ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * Math.abs(before);
        }
        if (moved) {
            movedNumbers.set(row);
        }
    }

    private static Optional<String> mismatch(String name, String old, Optional<String> fresh) {
        return fresh.isEmpty()
                ? Optional.of("has no output " + Text.quote(name))
                : fresh.filter(type -> !type.equals(old))
                        .map(type -> "gives the output " + Text.quote(name) + " as " + type + ", and not as " + old);
    }

    /** The number of rows is the request's, and so no part of the form. */
    private static String formOf(Tensor output) {
        return output.type()
                + Arrays.stream(output.shape())
                        .skip(1)
                        .mapToObj(size -> ", " + size)
                        .collect(Collectors.joining("", output.rank() == 0 ? " [" : " [N", "]"));
    }

    private static Optional<Tensor> named(List<Tensor> outputs, Tensor namesake) {
        return outputs.stream()
                .filter(output -> output.name().equals(namesake.name()))
                .findFirst();
    }

    private static final class RowSummary {
        int likeliest;
        private double highest = Double.NEGATIVE_INFINITY;
        private double lowest;
        private double sum;

        double add(int column, double value) {
            likeliest = value > highest ? column : likeliest;
            highest = Math.max(highest, value);
            lowest = Math.min(lowest, value);
            sum += value;
            return value;
        }

        boolean isDistribution() {
            return lowest >= 0 && Math.abs(sum - 1) <= SUM_TOLERANCE;
        }
    }
}
