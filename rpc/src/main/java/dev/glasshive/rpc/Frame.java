package dev.glasshive.rpc;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One frame on the wire. Big-endian: a marker, the type, the code and a zero, a byte each; the number of parts, 4
 * bytes; the call's id and its time left in nanoseconds, 8 each; each part's length, 4 each; and then the parts.
 *
 * @param code a request's method, or the {@link RpcException.Reason} of an error or a cancellation
 */
record Frame(Type type, int code, long callId, long timeoutNanos, Message message) {
    static final int PREFIX_BYTES = 24;
    static final int MAX_PARTS = 65_536;
    static final byte MARKER = 'G';

    /** Larger parts go out by themselves, so that no buffer has to hold a whole large message. */
    private static final int SHARED_BUFFER_BYTES = 64 * 1024;

    /** The order is part of the wire format. */
    enum Type {
        /** A client's first frame, with its name. */
        HELLO,
        REQUEST,
        CANCEL,
        REPLY,
        ERROR,
        /** Cancels a call only if it still waits for a slot. */
        RECALL
    }

    static Frame error(long callId, RpcException failure) {
        return new Frame(Type.ERROR, failure.reason().ordinal(), callId, 0, Message.ofText(failure.getMessage()));
    }

    /** Returns the error for a message that is too large, or null if it may be sent. */
    static @Nullable RpcException checkSize(Message message, long maxBytes) {
        if (message.bytes() <= maxBytes && message.parts().size() <= MAX_PARTS) {
            return null;
        }
        return new RpcException(
                RpcException.Reason.TOO_LARGE,
                "a message of " + message.bytes() + " bytes in "
                        + message.parts().size() + " parts is over the limit of " + maxBytes + " bytes or " + MAX_PARTS
                        + " parts");
    }

    RpcException.Reason reason() {
        return RpcException.Reason.values()[code];
    }

    long bytes() {
        return PREFIX_BYTES + message.bytes();
    }

    /** Copies the frame into the socket's memory. If that runs out, nothing is left allocated. */
    List<ByteBuf> encode(ByteBufAllocator allocator) {
        List<ByteBuffer> parts = message.parts();
        boolean shared = bytes() <= SHARED_BUFFER_BYTES;
        List<ByteBuf> buffers = new ArrayList<>(1);
        try {
            ByteBuf head = allocator.ioBuffer(shared ? (int) bytes() : PREFIX_BYTES + Integer.BYTES * parts.size());
            buffers.add(head);
            head.writeByte(MARKER).writeByte(type.ordinal()).writeByte(code).writeByte(0);
            head.writeInt(parts.size()).writeLong(callId).writeLong(timeoutNanos);
            parts.forEach(part -> head.writeInt(part.remaining()));
            for (ByteBuffer part : parts) {
                if (!shared) {
                    buffers.add(allocator.ioBuffer(part.remaining()));
                }
                buffers.get(buffers.size() - 1).writeBytes(part.duplicate());
            }
            return buffers;
        } catch (OutOfMemoryError e) {
            buffers.forEach(ByteBuf::release);
            throw e;
        }
    }
}
