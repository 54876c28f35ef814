package dev.glasshive.forest.boosted;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.TensorSpec;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One output of a model, and how it follows from the sums of the trees.
 *
 * @param threshold what a score must exceed under {@link Form#ABOVE_THRESHOLD}
 * @param labels what to give in place of a class's index, as values of the type; usually empty
 */
public record Output(String name, DataType type, LinkFunction link, Form form, float threshold, List<?> labels) {
    public static final String PREDICT = "predict";

    /** A reply has this output only if the request names it. */
    public static final String PREDICT_PROBA = "predict_proba";

    /** What is made of a row's scores. */
    public enum Form {
        SCORES,
        /** 1 - p and p, of a single score p. */
        BOTH_CLASSES,
        /** The index of the first of the highest scores. */
        HIGHEST,
        /** 1 or 0 for each score. */
        ABOVE_THRESHOLD
    }

    public Output(String name, DataType type, LinkFunction link, Form form) {
        this(name, type, link, form, 0.5f, List.of());
    }

    TensorSpec spec(int scores) {
        return new TensorSpec(
                name, type, List.of(TensorSpec.FREE, (long) width(scores)), name.equals(PREDICT_PROBA), List.of());
    }

    /** The values in a row of this output, for a model with this many scores. */
    int width(int scores) {
        return switch (form) {
            case SCORES, ABOVE_THRESHOLD -> scores;
            case BOTH_CLASSES -> 2;
            case HIGHEST -> 1;
        };
    }

    /** The most that one value takes. */
    int valueBytes() {
        if (type != DataType.BYTES) {
            return type.width();
        }
        return Integer.BYTES
                + labels.stream()
                        .mapToInt(label -> label.toString().getBytes(UTF_8).length)
                        .max()
                        .orElse(0);
    }

    /** Writes one row, and overwrites its sums. */
    void write(double[] row, ByteBuffer out) {
        link.apply(row);
        switch (form) {
            case SCORES -> {
                for (double score : row) {
                    put(score, out);
                }
            }
            case BOTH_CLASSES -> {
                put(1 - row[0], out);
                put(row[0], out);
            }
            case HIGHEST -> {
                int highest = 0;
                for (int i = 1; i < row.length; i++) {
                    highest = row[i] > row[highest] ? i : highest;
                }
                putClass(highest, out);
            }
            case ABOVE_THRESHOLD -> {
                for (double score : row) {
                    putClass((float) score > threshold ? 1 : 0, out);
                }
            }
        }
    }

    private void putClass(int index, ByteBuffer out) {
        Object label = labels.isEmpty() ? null : labels.get(index);
        if (label == null) {
            put(index, out);
        } else if (label instanceof Long whole) {
            out.putLong(whole);
        } else if (label instanceof Double fraction) {
            out.putDouble(fraction);
        } else if (label instanceof Boolean truth) {
            out.put((byte) (truth ? 1 : 0));
        } else {
            byte[] text = label.toString().getBytes(UTF_8);
            out.putInt(text.length).put(text);
        }
    }

    private void put(double value, ByteBuffer out) {
        switch (type) {
            case FP32 -> out.putFloat((float) value);
            case INT32 -> out.putInt((int) value);
            case INT64 -> out.putLong((long) value);
            default -> out.putDouble(value);
        }
    }
}
