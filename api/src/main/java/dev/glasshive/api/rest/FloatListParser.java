package dev.glasshive.api.rest;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.glasshive.core.request.TensorWriter;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.stream.DoubleStream;
import java.util.stream.LongStream;

/**
 * Reads a run of plain FP32 numbers straight from a body, several times as fast as Jackson, and overwrites them with
 * spaces. Jackson then reads the rest: a list's last number, and everything from the first unusual token on. So Jackson
 * alone decides what is an error, and where.
 */
final class FloatListParser {
    private static final int MAX_NUMBER_LENGTH = 64;
    /** Once the digits read reach this value, further ones are beyond a double's precision. */
    private static final long MAX_SIGNIFICAND = 100_000_000_000_000_000L;

    private static final long ROOM_FOR_EIGHT = 10_000_000_000L;
    private static final long[] WHOLE_POWERS =
            LongStream.iterate(1, power -> power * 10).limit(Long.BYTES + 1).toArray();
    private static final VarHandle EIGHT_BYTES =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    /** The powers of ten that a double holds exactly. */
    private static final double[] POWERS_OF_TEN =
            DoubleStream.iterate(1, power -> power * 10).limit(23).toArray();

    // The low bits of a double that a float lacks, their value halfway between two floats, and the largest error that
    // they can have.
    private static final long EXTRA_BITS = (1L << 29) - 1;
    private static final long HALFWAY = 1L << 28;
    private static final long MAX_ERROR = 4;

    private final byte[] text;
    private final int end;
    private int at;
    private long digits;
    private int exponent;

    FloatListParser(byte[] text, int end) {
        this.text = text;
        this.end = end;
    }

    /** Reads up to {@code maxValues} numbers from the list that opens at {@code bracket}, and returns how many. */
    long readFast(int bracket, long maxValues, TensorWriter values) {
        if (charAt(bracket) != '[') {
            return 0;
        }
        long taken = 0;
        int blankFrom = bracket + 1;
        int next = skipSpace(blankFrom);
        for (; taken < maxValues; taken++) {
            float value = readNumber(next);
            if (!Float.isFinite(value) || charAt(at) != ',') {
                break;
            }
            int following = charAt(at + 1) > ' ' ? at + 1 : skipSpace(at + 1);
            // Stop unless a number follows, since blanking a trailing comma would hide that error from Jackson.
            if (!isDigit(charAt(following)) && charAt(following) != '-') {
                break;
            }
            values.putBits(Float.floatToRawIntBits(value));
            // Line breaks stay, for the line numbers in errors.
            if (following > at + 1 && (following > at + 2 || text[at + 1] != ' ')) {
                blank(blankFrom, at + 1);
                blankFrom = following;
            }
            next = following;
        }
        blank(blankFrom, next);
        return taken;
    }

    private void blank(int from, int to) {
        int first = skipSpace(from);
        if (first < to) {
            Arrays.fill(text, first, to, (byte) ' ');
        }
    }

    /** Reads a number and leaves {@link #at} after it. Returns NaN unless the text is a valid JSON number. */
    private float readNumber(int start) {
        boolean negative = charAt(start) == '-';
        int first = negative ? start + 1 : start;
        at = first;
        digits = 0;
        exponent = 0;
        int whole = charAt(first) == '0' && charAt(first + 1) == '.' ? ++at - first : readDigits();
        if (whole == 0 || (whole > 1 && text[first] == '0')) {
            return Float.NaN;
        }
        if (charAt(at) == '.') {
            at++;
            int places = readDigits();
            if (places == 0) {
                return Float.NaN;
            }
            exponent -= places;
        }
        if (((charAt(at) | ' ') == 'e' && !readExponent()) || at - start > MAX_NUMBER_LENGTH) {
            return Float.NaN;
        }
        float size = round(first);
        return negative ? -size : size;
    }

    /** Appends a run of digits to {@link #digits}, and returns its length. */
    private int readDigits() {
        int first = at;
        while (at + Long.BYTES <= end && digits < ROOM_FOR_EIGHT) {
            if (readUpToEightDigits() < Long.BYTES) {
                return at - first;
            }
        }
        for (; isDigit(charAt(at)); at++) {
            if (digits < MAX_SIGNIFICAND) {
                digits = 10 * digits + (text[at] - '0');
            } else {
                exponent++;
            }
        }
        return at - first;
    }

    /**
     * Converts the digits together, one in each byte of a long, since a loop's exit would be mispredicted each time.
     */
    private int readUpToEightDigits() {
        long lanes = (long) EIGHT_BYTES.get(text, at) ^ 0x3030303030303030L;
        long aboveNine = ((lanes + 0x7676767676767676L) | lanes) & 0x8080808080808080L;
        int count = Long.numberOfTrailingZeros(aboveNine) / Byte.SIZE;
        long ones = count == 0 ? 0 : lanes << (Long.SIZE - Byte.SIZE * count);
        long pairs = (10 * ones + (ones >>> 8)) & 0x00FF00FF00FF00FFL;
        long fours = (100 * pairs + (pairs >>> 16)) & 0x0000FFFF0000FFFFL;
        digits = digits * WHOLE_POWERS[count] + (int) (10_000 * fours + (fours >>> 32));
        at += count;
        return count;
    }

    private boolean readExponent() {
        int sign = charAt(++at);
        at += sign == '-' || sign == '+' ? 1 : 0;
        int first = at;
        int size = 0;
        while (isDigit(charAt(at)) && at - first < 3) {
            size = 10 * size + (text[at++] - '0');
        }
        exponent += sign == '-' ? -size : size;
        return at > first;
    }

    /**
     * Rounds to the nearest float. Going through a double rounds twice, which can be wrong only close to halfway
     * between two floats. Those cases go to the JDK's parser.
     */
    private float round(int first) {
        if (Math.abs(exponent) < POWERS_OF_TEN.length) {
            double near = exponent < 0
                    ? (double) digits / POWERS_OF_TEN[-exponent]
                    : (double) digits * POWERS_OF_TEN[exponent];
            if (Math.abs((Double.doubleToRawLongBits(near) & EXTRA_BITS) - HALFWAY) > MAX_ERROR) {
                return (float) near;
            }
        }
        return Float.parseFloat(new String(text, first, at - first, US_ASCII));
    }

    private int skipSpace(int from) {
        int position = from;
        for (int next = charAt(position);
                next <= ' ' && (next == ' ' || next == '\n' || next == '\r' || next == '\t');
                next = charAt(position)) {
            position++;
        }
        return position;
    }

    private int charAt(int position) {
        return position < end ? text[position] : 0;
    }

    private static boolean isDigit(int character) {
        return character >= '0' && character <= '9';
    }
}
