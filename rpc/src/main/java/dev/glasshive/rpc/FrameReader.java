package dev.glasshive.rpc;

import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Reads frames from bytes as they come, each part straight into its own array. Not thread-safe. */
final class FrameReader {
    /** The longest name or error text. The limit on messages, which may be lower, does not apply to these. */
    private static final int MAX_TEXT_BYTES = 8 * 1024;

    private final long maxMessageBytes;
    private final IntFunction<byte[]> allocator;
    private final ByteBuffer prefix = ByteBuffer.allocate(Frame.PREFIX_BYTES);
    private final List<ByteBuffer> parts = new ArrayList<>();

    private Step step = Step.PREFIX;
    private ByteBuffer filling = prefix;
    private IntBuffer lengths = IntBuffer.allocate(0);
    private long messageBytes;
    private long bytesToSkip;

    private enum Step {
        PREFIX,
        LENGTHS,
        PARTS,
        SKIPPING
    }

    /** Takes each frame. */
    interface Listener {
        /** {@code whole} is false if there was no memory for its message, which is then empty. */
        void received(Frame frame, long bytes, boolean whole) throws ProtocolException;
    }

    FrameReader(long maxMessageBytes, IntFunction<byte[]> allocator) {
        this.maxMessageBytes = maxMessageBytes;
        this.allocator = allocator;
    }

    /** Consumes all of the bytes. After an exception the connection must be closed. */
    void read(ByteBuf in, Listener listener) throws ProtocolException {
        while (true) {
            if (step == Step.SKIPPING) {
                int skipped = (int) Math.min(bytesToSkip, in.readableBytes());
                in.skipBytes(skipped);
                bytesToSkip -= skipped;
            } else {
                int taken = Math.min(filling.remaining(), in.readableBytes());
                in.readBytes(filling.array(), filling.position(), taken);
                filling.position(filling.position() + taken);
            }
            if (step == Step.SKIPPING ? bytesToSkip > 0 : filling.hasRemaining()) {
                return;
            }
            advance(listener);
        }
    }

    private void advance(Listener listener) throws ProtocolException {
        switch (step) {
            case PREFIX -> {
                filling = ByteBuffer.allocate(Integer.BYTES * checkPrefix());
                step = Step.LENGTHS;
            }
            case LENGTHS -> {
                lengths = filling.flip().asIntBuffer();
                checkLengths();
                nextPart(listener);
            }
            case PARTS -> {
                parts.add(filling.flip());
                nextPart(listener);
            }
            case SKIPPING -> finish(listener, false);
        }
    }

    private int checkPrefix() throws ProtocolException {
        int type = Byte.toUnsignedInt(prefix.get(1));
        if (prefix.get(0) != Frame.MARKER || prefix.get(3) != 0 || type >= Frame.Type.values().length) {
            throw new ProtocolException("these bytes are no frame");
        }
        boolean hasReason = type() == Frame.Type.ERROR || type() == Frame.Type.CANCEL;
        if (hasReason && code() >= RpcException.Reason.values().length) {
            throw new ProtocolException("a frame has the unknown reason " + code());
        }
        int count = prefix.getInt(4);
        if (count < 0 || count > Frame.MAX_PARTS) {
            throw new ProtocolException("a frame has " + count + " parts");
        }
        return count;
    }

    private void checkLengths() throws ProtocolException {
        messageBytes = 0;
        for (int i = 0; i < lengths.limit(); i++) {
            messageBytes += Integer.BYTES + Integer.toUnsignedLong(lengths.get(i));
            if (lengths.get(i) < 0) {
                throw new ProtocolException("a frame has a part of negative length");
            }
        }
        long limit = type() == Frame.Type.REQUEST || type() == Frame.Type.REPLY ? maxMessageBytes : MAX_TEXT_BYTES;
        if (messageBytes > limit) {
            throw new ProtocolException("a frame of " + messageBytes + " bytes is over the limit of " + limit);
        }
    }

    private void nextPart(Listener listener) throws ProtocolException {
        if (!lengths.hasRemaining()) {
            finish(listener, true);
            return;
        }
        bytesToSkip = lengths.get();
        try {
            filling = ByteBuffer.wrap(allocator.apply((int) bytesToSkip));
            step = Step.PARTS;
        } catch (OutOfMemoryError e) {
            parts.clear();
            while (lengths.hasRemaining()) {
                bytesToSkip += lengths.get();
            }
            step = Step.SKIPPING;
        }
    }

    private void finish(Listener listener, boolean whole) throws ProtocolException {
        Frame frame = new Frame(type(), code(), prefix.getLong(8), prefix.getLong(16), new Message(parts));
        parts.clear();
        filling = prefix.clear();
        step = Step.PREFIX;
        listener.received(frame, Frame.PREFIX_BYTES + messageBytes, whole);
    }

    private Frame.Type type() {
        return Frame.Type.values()[prefix.get(1)];
    }

    private int code() {
        return Byte.toUnsignedInt(prefix.get(2));
    }
}
