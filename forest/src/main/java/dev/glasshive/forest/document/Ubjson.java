package dev.glasshive.forest.document;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Parses the part of Universal Binary JSON that XGBoost reads, into the values of {@link Fields}. */
public final class Ubjson {
    private static final int UNCOUNTED = -1;

    private final InputStream in;
    private final Set<String> skipped;
    private final HeapBudget budget;
    private final NumberList numbers;
    private final ByteBuffer buffer = ByteBuffer.allocate(32 << 10).limit(0);

    /** The bytes of the file that have not yet been in the buffer. */
    private long unread;

    private Ubjson(InputStream in, long size, Set<String> skipped, HeapBudget budget) {
        this.in = in;
        this.unread = size;
        this.skipped = skipped;
        this.budget = budget;
        this.numbers = new NumberList(budget);
    }

    /** Packs arrays of numbers and booleans, and leaves out the fields with the skipped names. */
    public static Object parse(InputStream in, long size, Set<String> skipped, HeapBudget budget)
            throws IOException, ModelException {
        Ubjson parser = new Ubjson(in, size, skipped, budget);
        Object value = parser.value(parser.need(1).get(), "", 0);
        if (parser.unread > 0 || parser.buffer.hasRemaining()) {
            throw new ModelException("its UBJSON goes on after its end");
        }
        return value;
    }

    private Object value(byte marker, String name, int depth) throws IOException, ModelException {
        budget.take(HeapBudget.OBJECT_BYTES);
        if (depth > Fields.MAX_DEPTH) {
            throw new ModelException("its UBJSON is nested more than " + Fields.MAX_DEPTH + " levels deep");
        }
        return switch (marker) {
            case '{' -> object(name, depth);
            case '[' -> accept('$') ? typedArray(name) : array(name, depth);
            case 'S' -> string();
            case 'Z' -> Fields.NULL;
            case 'T', 'F' -> marker == 'T';
            case 'd', 'D' -> fraction(marker);
            default -> whole(marker);
        };
    }

    private Fields object(String name, int depth) throws IOException, ModelException {
        budget.take(HeapBudget.OBJECT_BYTES);
        Fields fields = new Fields(name);
        while (!accept('}')) {
            String key = string();
            Object value = value(need(1).get(), key, depth + 1);
            fields.put(key, skipped.contains(key) ? Fields.NULL : value);
        }
        return fields;
    }

    private Object array(String name, int depth) throws IOException, ModelException {
        long count = accept('#') ? length(1) : UNCOUNTED;
        List<Object> items = new ArrayList<>();
        boolean packed = false;
        for (long i = 0; count == UNCOUNTED ? !accept(']') : i < count; i++) {
            byte marker = need(1).get();
            packed |= i == 0 && "iUIlLdDTF".indexOf(marker) >= 0;
            if (packed) {
                addNumber(marker);
            } else {
                items.add(value(marker, name, depth + 1));
            }
        }
        return packed ? numbers.finish() : items;
    }

    private Object typedArray(String name) throws IOException, ModelException {
        byte marker = need(1).get();
        int width = width(marker);
        if (!accept('#')) {
            throw new ModelException("its UBJSON has no length for " + Quote.of(name));
        }
        long count = length(width);
        if (skipped.contains(name)) {
            for (long left = count * width; left > 0; ) {
                int step = (int) Math.min(left, need(1).remaining());
                buffer.position(buffer.position() + step);
                left -= step;
            }
            return Fields.NULL;
        }
        for (long i = 0; i < count; i++) {
            addNumber(marker);
        }
        return numbers.finish();
    }

    private void addNumber(byte marker) throws IOException, ModelException {
        switch (marker) {
            case 'd', 'D' -> numbers.addFloat((float) fraction(marker));
            case 'T', 'F' -> numbers.addWhole(marker == 'T' ? 1 : 0);
            default -> numbers.addWhole(whole(marker));
        }
    }

    private String string() throws IOException, ModelException {
        long length = length(1);
        budget.take(2 * length);
        byte[] bytes = new byte[(int) length];
        for (int at = 0; at < bytes.length; ) {
            int step = Math.min(bytes.length - at, need(1).remaining());
            buffer.get(bytes, at, step);
            at += step;
        }
        return new String(bytes, UTF_8);
    }

    /** Reads a count of items that take at least this many bytes each. */
    private long length(int width) throws IOException, ModelException {
        long count = whole(need(1).get());
        long left = unread + buffer.remaining();
        if (count < 0 || count > left / width) {
            throw new ModelException("its UBJSON is cut short or damaged: it claims " + count + " values in its last "
                    + left + " bytes");
        }
        return count;
    }

    private double fraction(byte marker) throws IOException, ModelException {
        return marker == 'd' ? need(Float.BYTES).getFloat() : need(Double.BYTES).getDouble();
    }

    private long whole(byte marker) throws IOException, ModelException {
        return switch (marker) {
            case 'i' -> need(1).get();
            case 'U' -> Byte.toUnsignedInt(need(1).get());
            case 'I' -> need(Short.BYTES).getShort();
            case 'l' -> need(Integer.BYTES).getInt();
            case 'L' -> need(Long.BYTES).getLong();
            default -> throw unexpected(marker);
        };
    }

    private int width(byte marker) throws ModelException {
        return switch (marker) {
            case 'i', 'U' -> 1;
            case 'I' -> Short.BYTES;
            case 'l', 'd' -> Integer.BYTES;
            case 'L', 'D' -> Long.BYTES;
            default -> throw unexpected(marker);
        };
    }

    private ModelException unexpected(byte marker) {
        return new ModelException("its UBJSON is damaged: byte " + Byte.toUnsignedInt(marker) + " is not expected "
                + (unread + buffer.remaining()) + " bytes before the end");
    }

    /** Passes over the next byte if it is this one. */
    private boolean accept(char marker) throws IOException, ModelException {
        boolean found = need(1).get(buffer.position()) == marker;
        if (found) {
            buffer.get();
        }
        return found;
    }

    /** Returns the buffer with at least this many bytes in it. */
    private ByteBuffer need(int bytes) throws IOException, ModelException {
        if (buffer.remaining() < bytes) {
            buffer.compact();
            int read = in.readNBytes(buffer.array(), buffer.position(), (int) Math.min(unread, buffer.remaining()));
            unread -= read;
            buffer.position(buffer.position() + read).flip();
            if (buffer.remaining() < bytes) {
                throw new ModelException("its UBJSON is cut short");
            }
        }
        return buffer;
    }
}
