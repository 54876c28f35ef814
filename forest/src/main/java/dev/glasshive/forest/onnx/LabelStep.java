package dev.glasshive.forest.onnx;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** The step that turns a classifier's raw scores into its label. */
final class LabelStep {
    private LabelStep() {}

    private interface Choice {
        int classOf(BlockState run, int row);
    }

    /** The label of the highest score; of equal ones, the first. */
    static Value ofHighest(GraphPlan plan, Value scores, List<?> labels) throws ModelException {
        return add(plan, scores, labels, (run, row) -> {
            int first = row * scores.columns();
            int best = 0;
            for (int i = 1; i < scores.columns(); i++) {
                best = run.get(scores, first + i) > run.get(scores, first + best) ? i : best;
            }
            return best;
        });
    }

    /** The second label if the score in the column is above the threshold, and otherwise the first. */
    static Value ofThreshold(GraphPlan plan, Value scores, int column, double threshold, List<?> labels)
            throws ModelException {
        return add(
                plan,
                scores,
                labels,
                (run, row) -> run.get(scores, row * scores.columns() + column) > threshold ? 1 : 0);
    }

    private static Value add(GraphPlan plan, Value scores, List<?> labels, Choice choice) throws ModelException {
        // Each label is stored as a tensor holds it. The table has where each starts, and then where the last ends.
        ByteBuffer starts = littleEndian((labels.size() + 1) * Integer.BYTES);
        int end = 0;
        int longest = 0;
        for (Object label : labels) {
            ByteBuffer element = encode(label);
            int start = plan.store(element);
            starts.putInt(start);
            end = start + element.capacity();
            longest = Math.max(longest, element.capacity());
        }
        int table = plan.store(starts.putInt(end));
        DataType type = labels.get(0) instanceof String ? DataType.BYTES : DataType.INT64;
        plan.countForEachRow(longest);
        long nanos = GraphPlan.ELEMENT_NANOS * (scores.columns() + 1) + longest;
        Value value = plan.add(type, 1, nanos, List.of(scores), run -> gather(run, table, choice));
        return new Value(value.step(), type, 1, false);
    }

    private static ByteBuffer gather(BlockState run, int table, Choice choice) {
        int bytes = 0;
        for (int row = 0; row < run.rows; row++) {
            int entry = table + choice.classOf(run, row) * Integer.BYTES;
            bytes += run.constants.getInt(entry + Integer.BYTES) - run.constants.getInt(entry);
        }
        ByteBuffer out = run.allocate(bytes);
        for (int row = 0, at = 0; row < run.rows; row++) {
            int entry = table + choice.classOf(run, row) * Integer.BYTES;
            int start = run.constants.getInt(entry);
            int length = run.constants.getInt(entry + Integer.BYTES) - start;
            out.put(at, run.constants, start, length);
            at += length;
        }
        return out;
    }

    private static ByteBuffer encode(Object label) {
        if (label instanceof Long number) {
            return littleEndian(Long.BYTES).putLong(number);
        }
        byte[] text = label.toString().getBytes(StandardCharsets.UTF_8);
        return littleEndian(Integer.BYTES + text.length).putInt(text.length).put(text);
    }

    private static ByteBuffer littleEndian(int bytes) {
        return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
