package dev.glasshive.cluster;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.glasshive.cluster.wire.Refused;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.rpc.Message;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Messages as they travel between nodes. A reply's first part is its refusal, or empty; the second is its body. */
final class Envelope {
    private Envelope() {}

    static Message reply(@Nullable MessageLite body, @Nullable Throwable failure) {
        return new Message(List.of(
                ByteBuffer.wrap(
                        failure == null
                                ? new byte[0]
                                : write(Refusal.of(failure)).toByteArray()),
                ByteBuffer.wrap(body == null ? new byte[0] : body.toByteArray())));
    }

    /** Throws the other node's {@link Refusal}. */
    static <T> T open(Message reply, Parser<T> parser) {
        if (reply.part(0).hasRemaining()) {
            throw read(parse(reply, 0, Refused.parser()));
        }
        return parse(reply, 1, parser);
    }

    static <T> T parse(Message message, int part, Parser<T> parser) {
        try {
            return parser.parseFrom(message.part(part));
        } catch (InvalidProtocolBufferException e) {
            throw Refusal.rejected("another node has sent what this one cannot read; are their releases far apart?");
        }
    }

    static Refused write(Refusal refusal) {
        return Refused.newBuilder()
                .setOutcome(refusal.outcome().name())
                .setDetail(refusal.detail().name())
                .setMessage(refusal.getMessage())
                .build();
    }

    static Refusal read(Refused refused) {
        try {
            return new Refusal(
                    Outcome.valueOf(refused.getOutcome()),
                    refused.getMessage(),
                    Refusal.Detail.valueOf(refused.getDetail()));
        } catch (IllegalArgumentException ofALaterRelease) {
            return Refusal.rejected(refused.getMessage());
        }
    }
}
