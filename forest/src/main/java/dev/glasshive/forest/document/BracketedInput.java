package dev.glasshive.forest.document;

import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.io.InputStream;

/**
 * Keeps unused numbers and small integers, which are most of XGBoost's files, from a JSON parser, which is slow on them.
 * Each read ends at the next opening bracket, so a parser that has just started an array has read none of its content.
 */
final class BracketedInput extends InputStream {
    private final InputStream in;
    private final byte[] buffer = new byte[32 << 10];
    private int position;
    private int limit;

    BracketedInput(InputStream in) {
        this.in = in;
    }

    /** Drops what comes before the next bracket, brace or quote. In an array of numbers, that is all of them. */
    void dropNumbers() throws IOException {
        while (fill()) {
            for (int at = position; at < limit; at++) {
                byte next = buffer[at];
                if (next == ']' || next == '[' || next == '{' || next == '"') {
                    position = at;
                    return;
                }
            }
            position = limit;
        }
    }

    /**
     * Takes integers of up to 9 digits for as long as each has a comma after it, and leaves the rest to the parser.
     *
     * @return whether it took any
     */
    boolean takeIntegers(NumberList numbers) throws ModelException {
        int first = position;
        while (position < limit) {
            boolean negative = buffer[position] == '-';
            int start = negative ? position + 1 : position;
            int at = start;
            int value = 0;
            for (; at < limit && buffer[at] >= '0' && buffer[at] <= '9'; at++) {
                value = value * 10 + buffer[at] - '0';
            }
            if (at == start || at - start > 9 || at == limit || buffer[at] != ',') {
                break;
            }
            numbers.addWhole(negative ? -value : value);
            position = at + 1;
        }
        return position > first;
    }

    @Override
    public int read() throws IOException {
        return fill() ? Byte.toUnsignedInt(buffer[position++]) : -1;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        if (!fill()) {
            return -1;
        }
        int end = Math.min(limit, position + length);
        for (int at = position; at < end; at++) {
            if (buffer[at] == '[') {
                end = at + 1;
                break;
            }
        }
        int count = end - position;
        System.arraycopy(buffer, position, target, offset, count);
        position = end;
        return count;
    }

    private boolean fill() throws IOException {
        if (position == limit) {
            position = 0;
            limit = in.readNBytes(buffer, 0, buffer.length);
        }
        return position < limit;
    }
}
