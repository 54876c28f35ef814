package dev.glasshive.api.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Writes a reply's status line and headers, in a buffer with room for a small body. Netty's encoder would need three
 * buffers and a table of headers. Values are not escaped, so a caller's text must be checked before it gets here.
 */
final class ReplyHead {
    private static final int USUAL_BYTES = 128;
    private static final int FIRST_STATUS = 200;
    private static final short CRLF = ('\r' << 8) | '\n';
    private static final byte[] CONTENT_LENGTH = "content-length: ".getBytes(ISO_8859_1);
    private static final byte[][] STATUS_LINES = IntStream.range(FIRST_STATUS, 600)
            .mapToObj(code ->
                    ("HTTP/1.1 " + HttpResponseStatus.valueOf(code) + "\r\ncontent-type: ").getBytes(ISO_8859_1))
            .toArray(byte[][]::new);

    private ReplyHead() {}

    static ByteBuf encode(ByteBufAllocator allocator, HttpExchange exchange, Reply reply, int roomAfter) {
        ByteBuf head = allocator.ioBuffer(USUAL_BYTES + roomAfter);
        head.writeBytes(STATUS_LINES[reply.status() - FIRST_STATUS]);
        endLine(head, reply.contentType());
        if (reply.status() != HttpResponseStatus.NO_CONTENT.code()) {
            endLine(
                    head.writeBytes(CONTENT_LENGTH),
                    Integer.toString(reply.body().readableBytes()));
        }
        writeAll(head, exchange.replyHeaders);
        writeAll(head, exchange.connectionHeader());
        writeAll(head, reply.headers());
        return head.writeShort(CRLF);
    }

    private static void writeAll(ByteBuf head, List<String> namesAndValues) {
        for (int i = 0; i < namesAndValues.size(); i += 2) {
            head.writeCharSequence(namesAndValues.get(i), ISO_8859_1);
            endLine(head.writeByte(':').writeByte(' '), namesAndValues.get(i + 1));
        }
    }

    private static void endLine(ByteBuf head, CharSequence value) {
        head.writeCharSequence(value, ISO_8859_1);
        head.writeShort(CRLF);
    }
}
