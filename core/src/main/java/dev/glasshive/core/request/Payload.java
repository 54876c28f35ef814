package dev.glasshive.core.request;

import dev.glasshive.common.Values;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growing byte array whose capacity is taken from a lease. Not thread-safe. */
public final class Payload extends OutputStream {
    /** The longest array that every JVM allows. */
    public static final int UNLIMITED = Integer.MAX_VALUE - 8;

    /**
     * A sender that has sent this much gets all that it has announced, or is refused. Large bodies that grew side by
     * side would be copied again and again, only to be refused near their end.
     */
    private static final int PROOF_BYTES = 32 * 1024;

    private static final int READ_STEP = 8 * 1024;
    private static final byte[] EMPTY = {};

    private final BufferBudget.Lease lease;
    private final int limit;
    private final long announced;
    private byte[] bytes = EMPTY;
    private int size;

    /**
     * Makes an empty payload.
     *
     * @param limit the value of {@code --max-request-size}, or {@link #UNLIMITED}
     * @param announced the size that the sender announces, or 0. It is not taken before the first bytes, since the sender may lie
     */
    public Payload(BufferBudget.Lease lease, int limit, long announced) {
        this.lease = lease;
        this.limit = limit;
        this.announced = announced;
        checkLimit(announced);
    }

    public Payload(BufferBudget.Lease lease) {
        this(lease, UNLIMITED, 0);
    }

    /** Makes a payload of a copy of the bytes. */
    public static Payload of(byte[] content, BufferBudget.Lease lease) {
        Payload copy = new Payload(lease, UNLIMITED, content.length);
        copy.write(content, 0, content.length);
        return copy;
    }

    public static Refusal overLimit(int maxRequestSize) {
        return Refusal.tooLarge(
                "the body is larger than --max-request-size (" + Values.formatSize(maxRequestSize) + ")");
    }

    @Override
    public void write(int value) {
        makeRoom(1);
        bytes[size++] = (byte) value;
    }

    @Override
    public void write(byte[] source, int offset, int length) {
        extend(length).put(source, offset, length);
    }

    /** Adds {@code length} bytes, which the caller fills through the returned little-endian view. */
    public ByteBuffer extend(int length) {
        makeRoom(length);
        size += length;
        return ByteBuffer.wrap(bytes, size - length, length).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Reads a stream to its end. */
    public void readFrom(InputStream in) throws IOException {
        // Reading one byte first shows whether there is more, so the array never grows in vain.
        for (int next = in.read(); next >= 0; next = in.read()) {
            makeRoom((int) Math.max(1, Math.min(announced > 0 ? announced - size : READ_STEP, limit - size)));
            write(next);
            size += in.readNBytes(bytes, size, bytes.length - size);
        }
    }

    public int size() {
        return size;
    }

    /** The array behind this payload, which may be longer than it. */
    public byte[] array() {
        return bytes;
    }

    public ByteBuffer view() {
        return ByteBuffer.wrap(bytes, 0, size);
    }

    /** Empties the payload and gives its bytes back to the lease. No view of them may be used afterwards. */
    public void discard() {
        lease.giveBack(bytes.length);
        bytes = EMPTY;
        size = 0;
    }

    private void makeRoom(int more) {
        long needed = (long) size + more;
        if (needed <= bytes.length) {
            return;
        }
        checkLimit(needed);
        long believed = needed > PROOF_BYTES ? announced : Math.min(announced, 4 * needed);
        long generous = needed <= announced ? believed : bytes.length + bytes.length / 2L;
        int capacity = (int) Math.min(limit, Math.max(needed, generous));
        lease.take(capacity - bytes.length);
        bytes = Arrays.copyOf(bytes, capacity);
    }

    private void checkLimit(long needed) {
        if (needed > limit) {
            throw limit == UNLIMITED
                    ? Refusal.tooLarge("the reply is larger than 2g; ask for binary data or fewer rows")
                    : overLimit(limit);
        }
    }
}
