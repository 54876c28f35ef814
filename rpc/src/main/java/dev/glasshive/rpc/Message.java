package dev.glasshive.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * A request or a reply: by convention a header, and then raw tensors. The parts are not copied until the socket takes
 * them, so nobody may change them. Each arrives in an array of its own.
 */
public record Message(List<ByteBuffer> parts) {
    public static final Message EMPTY = new Message(List.of());

    public Message {
        parts = List.copyOf(parts);
    }

    public static Message of(byte[] only) {
        return new Message(List.of(ByteBuffer.wrap(only)));
    }

    /** A view with a position of its own. */
    public ByteBuffer part(int index) {
        return parts.get(index).duplicate();
    }

    /** What counts against {@link AgentSettings#maxMessageBytes}. */
    public long bytes() {
        long bytes = 0;
        for (ByteBuffer part : parts) {
            bytes += Integer.BYTES + (long) part.remaining();
        }
        return bytes;
    }

    static Message ofText(String text) {
        return of(text.getBytes(UTF_8));
    }

    String text() {
        return parts.isEmpty() ? "" : UTF_8.decode(part(0)).toString();
    }
}
