package dev.glasshive.metrics.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** Bytes of exposition text, growing as needed. */
final class TextBuffer {
    private static final int LONGEST_LONG = 19;

    /** A bound has at most 24 characters, and its label 7 around them. */
    private static final int LONGEST_MIDDLE = 32;

    /**
     * The value 1 in fixed point. Its 60 bits can hold half the last place of every double that {@link #putFraction}
     * takes.
     */
    private static final long ONE = 1L << 60;

    private static final double LEAST_FRACTION = 0x1p-7;

    private byte[] bytes;
    private int size;

    TextBuffer(int capacity) {
        bytes = new byte[capacity];
    }

    int size() {
        return size;
    }

    TextBuffer clear() {
        size = 0;
        return this;
    }

    TextBuffer put(char ascii) {
        makeRoom(1);
        bytes[size++] = (byte) ascii;
        return this;
    }

    TextBuffer put(TextBuffer other) {
        makeRoom(other.size);
        System.arraycopy(other.bytes, 0, bytes, size, other.size);
        size += other.size;
        return this;
    }

    /**
     * Writes lines that share a start, each with its own middle and count. Such lines are most of a scrape, so they get
     * one tight loop. The last line is left without its line feed.
     */
    TextBuffer putLines(TextBuffer start, byte[][] middles, long[] counts, int first, int last) {
        byte[] prefix = start.bytes;
        int prefixLength = start.size;
        makeRoom((last - first + 1) * (prefixLength + LONGEST_MIDDLE + LONGEST_LONG + 1));
        byte[] target = bytes;
        int at = size;
        for (int i = first; i <= last; i++) {
            byte[] middle = middles[i];
            System.arraycopy(prefix, 0, target, at, prefixLength);
            System.arraycopy(middle, 0, target, at + prefixLength, middle.length);
            at = writeCount(counts[i], target, at + prefixLength + middle.length);
            target[at++] = '\n';
        }
        size = at - 1;
        return this;
    }

    TextBuffer put(String text) {
        byte[] encoded = text.getBytes(UTF_8);
        makeRoom(encoded.length);
        System.arraycopy(encoded, 0, bytes, size, encoded.length);
        size += encoded.length;
        return this;
    }

    /** Escapes backslashes, line feeds and, if {@code quoted}, quotes. */
    TextBuffer putEscaped(String text, boolean quoted) {
        makeRoom(text.length());
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if (next >= 0x80 || next == '\\' || next == '\n' || next == '"') {
                String escaped = text.replace("\\", "\\\\").replace("\n", "\\n");
                return put(quoted ? escaped.replace("\"", "\\\"") : escaped);
            }
            bytes[size + i] = (byte) next;
        }
        size += text.length();
        return this;
    }

    TextBuffer putNumber(double value) {
        long whole = (long) value;
        if (whole >= 0 && whole < Long.MAX_VALUE && (double) whole == value) {
            makeRoom(LONGEST_LONG);
            size = writeCount(whole, bytes, size);
            return this;
        }
        if (value >= LEAST_FRACTION && value < 0x1p52 && value != (double) whole) {
            return putNumber((double) whole).putFraction(value - (double) whole, Math.ulp(value));
        }
        return put(Double.isInfinite(value) ? (value > 0 ? "+Inf" : "-Inf") : Double.toString(value));
    }

    void drainTo(OutputStream out) throws IOException {
        out.write(bytes, 0, size);
        size = 0;
    }

    /**
     * Writes the fewest digits that read back as the same double. The JDK's method would take a fifth of a scrape's
     * time.
     */
    private TextBuffer putFraction(double fraction, double lastPlace) {
        makeRoom(1 + LONGEST_LONG);
        bytes[size++] = '.';
        long rest = (long) (fraction * ONE);
        long leeway = (long) (lastPlace / 2 * ONE);
        while (true) {
            long digit = (10 * rest) >>> Long.numberOfTrailingZeros(ONE);
            rest = (10 * rest) & (ONE - 1);
            leeway *= 10;
            if (rest < leeway || ONE - rest < leeway) {
                bytes[size++] = (byte) ('0' + digit + (rest > ONE / 2 ? 1 : 0));
                return this;
            }
            bytes[size++] = (byte) ('0' + digit);
        }
    }

    private void makeRoom(int more) {
        if (more > bytes.length - size) {
            bytes = Arrays.copyOf(bytes, 2 * (size + more));
        }
    }

    private static int writeCount(long count, byte[] target, int at) {
        if (count < 100) {
            // This avoids a branch on the number of digits, which changes from line to line.
            int tens = (int) count / 10;
            int last = at + (-tens >>> 31);
            target[at] = (byte) ('0' + tens);
            target[last] = (byte) ('0' + (int) count - 10 * tens);
            return last + 1;
        }
        int end = at + 1;
        for (long rest = count; rest >= 10; rest /= 10) {
            end++;
        }
        long rest = count;
        for (int digit = end - 1; digit >= at; digit--, rest /= 10) {
            target[digit] = (byte) ('0' + rest % 10);
        }
        return end;
    }
}
