package dev.glasshive.forest.lightgbm;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.NumberInput;
import dev.glasshive.forest.document.HeapBudget;
import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;

/** Goes through the lines of a file, most of which are {@code key=value}. It parses only the values that are asked for. */
final class Lines {
    private static final int LONGEST_KEY = 64;

    private final InputStream in;
    private final HeapBudget budget;
    private final char[] digits = new char[64];
    private byte[] buffer = new byte[32 << 10];
    private int filled;
    private int nextLine;
    private long number;
    private String key = "";
    private int start;
    private int valueStart;
    private int end;

    Lines(InputStream in, HeapBudget budget) {
        this.in = in;
        this.budget = budget;
    }

    /** Moves to the next line that is not blank. Returns false at the end of the file. */
    boolean next() throws IOException, ModelException {
        do {
            if (!readLine()) {
                return false;
            }
            while (start < end && isSpace(buffer[start])) {
                start++;
            }
            while (end > start && isSpace(buffer[end - 1])) {
                end--;
            }
        } while (start == end);
        int keyEnd = start;
        while (keyEnd < end && keyEnd - start < LONGEST_KEY && buffer[keyEnd] != '=' && buffer[keyEnd] != ':') {
            keyEnd++;
        }
        key = new String(buffer, start, keyEnd - start, UTF_8);
        valueStart = Math.min(end, keyEnd + 1);
        return true;
    }

    /** As {@link #next}, where the file must go on to this line. */
    void nextBefore(String last) throws IOException, ModelException {
        if (!next() || (nextLine > filled && !key.equals(last))) {
            throw new ModelException("it is cut short: the line '" + last + "' is missing");
        }
    }

    /** What stands before the first = or :, or else the whole line. */
    String key() {
        return key;
    }

    String text() throws ModelException {
        budget.take(2L * (end - valueStart));
        return new String(buffer, valueStart, end - valueStart, UTF_8);
    }

    String[] words() throws ModelException {
        budget.take((long) countWords() * HeapBudget.OBJECT_BYTES);
        return Arrays.stream(text().split(" ")).filter(word -> !word.isEmpty()).toArray(String[]::new);
    }

    int count() throws ModelException {
        int[] values = ints();
        if (values.length != 1 || values[0] < 0) {
            throw problem("is not a whole number from 0 to " + Integer.MAX_VALUE);
        }
        return values[0];
    }

    /** A number from 2^31 to 2^32 - 1, as the words of a set have, keeps its bits. */
    int[] ints() throws ModelException {
        int[] values = new int[countWords()];
        int at = valueStart;
        for (int i = 0; i < values.length; i++) {
            while (buffer[at] == ' ') {
                at++;
            }
            boolean negative = buffer[at] == '-';
            at += negative ? 1 : 0;
            int first = at;
            long value = 0;
            for (; at < end && buffer[at] >= '0' && buffer[at] <= '9' && value >>> Integer.SIZE == 0; at++) {
                value = value * 10 + buffer[at] - '0';
            }
            if (at == first || (at < end && buffer[at] != ' ') || value >>> Integer.SIZE != 0) {
                throw problem("has a value that is not a 32-bit integer");
            }
            values[i] = (int) (negative ? -value : value);
        }
        return values;
    }

    double[] doubles() throws ModelException {
        double[] values = new double[countWords()];
        int at = valueStart;
        for (int i = 0; i < values.length; i++) {
            while (buffer[at] == ' ') {
                at++;
            }
            int length = 0;
            for (; at < end && buffer[at] != ' '; at++) {
                if (length == digits.length) {
                    throw problem("has a number of more than " + digits.length + " characters");
                }
                digits[length++] = (char) (buffer[at] & 0xff);
            }
            values[i] = parseDigits(length);
        }
        return values;
    }

    ModelException problem(String problem) {
        return new ModelException(Quote.of(key) + " at line " + number + " " + problem);
    }

    /** For a line that a later release may have added to change the answers. */
    ModelException unknown() {
        return problem("is unknown, and may change the answers; export the model to ONNX");
    }

    private double parseDigits(int length) throws ModelException {
        try {
            if (digits[length - 1] <= '9') {
                return NumberInput.parseDouble(digits, 0, length, true);
            }
        } catch (NumberFormatException e) {
            // It is refused below, as an unknown word is.
        }
        String word = new String(digits, 0, length);
        return switch (word) {
            case "inf" -> Double.POSITIVE_INFINITY;
            case "-inf" -> Double.NEGATIVE_INFINITY;
            case "nan", "-nan" -> Double.NaN;
            default -> throw problem("has " + Quote.of(word) + ", which is not a number");
        };
    }

    private int countWords() throws ModelException {
        int words = valueStart < end && buffer[valueStart] != ' ' ? 1 : 0;
        for (int at = valueStart + 1; at < end; at++) {
            words += buffer[at - 1] == ' ' && buffer[at] != ' ' ? 1 : 0;
        }
        // A tree has up to 16 such lines at a time.
        budget.check(16L * words * Integer.BYTES);
        return words;
    }

    private boolean readLine() throws IOException, ModelException {
        start = Math.min(nextLine, filled);
        end = start;
        do {
            end = lineEnd(buffer, end, filled);
        } while (end == filled && fill());
        nextLine = end + 1;
        number++;
        return start < filled;
    }

    private static int lineEnd(byte[] bytes, int from, int to) {
        for (int at = from; at < to; at++) {
            if (bytes[at] == '\n') {
                return at;
            }
        }
        return to;
    }

    /** Moves the current line to the front and reads on. Returns false at the end of the file. */
    private boolean fill() throws IOException, ModelException {
        System.arraycopy(buffer, start, buffer, 0, filled - start);
        filled -= start;
        end -= start;
        start = 0;
        if (filled == buffer.length) {
            budget.take(2L * filled);
            buffer = Arrays.copyOf(buffer, 2 * filled);
        }
        int read = in.readNBytes(buffer, filled, buffer.length - filled);
        filled += read;
        return read > 0;
    }

    private static boolean isSpace(byte character) {
        return character == ' ' || character == '\t' || character == '\r';
    }
}
