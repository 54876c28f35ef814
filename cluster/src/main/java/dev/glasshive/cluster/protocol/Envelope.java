package dev.glasshive.cluster.protocol;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.Refused;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.rpc.Message;
import dev.glasshive.worker.link.Wire;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Encodes and decodes messages between nodes. A reply has two parts: a refusal, which is empty on success, and a body. */
public final class Envelope {
    private Envelope() {}

    public static Message reply(@Nullable MessageLite body, @Nullable Throwable failure) {
        return new Message(List.of(
                ByteBuffer.wrap(
                        failure == null
                                ? new byte[0]
                                : write(Refusal.of(failure)).toByteArray()),
                ByteBuffer.wrap(body == null ? new byte[0] : body.toByteArray())));
    }

    /** Returns the reply's body, or throws the other node's {@link Refusal}. */
    public static <T> T open(Message reply, Parser<T> parser) {
        if (reply.part(0).hasRemaining()) {
            throw read(parse(reply, 0, Refused.parser()));
        }
        return parse(reply, 1, parser);
    }

    public static <T> T parse(Message message, int part, Parser<T> parser) {
        try {
            return parser.parseFrom(message.part(part));
        } catch (InvalidProtocolBufferException e) {
            throw unreadable();
        }
    }

    public static Refused write(Refusal refusal) {
        return Refused.newBuilder()
                .setOutcome(refusal.outcome().name())
                .setDetail(refusal.detail().name())
                .setMessage(refusal.getMessage())
                .build();
    }

    /** An outcome that only a later release knows counts as rejected, and such a detail as none. */
    public static Refusal read(Refused refused) {
        return new Refusal(
                byName(Outcome.class, refused.getOutcome()).orElse(Outcome.REJECTED),
                refused.getMessage(),
                byName(Refusal.Detail.class, refused.getDetail()).orElse(Refusal.Detail.NONE));
    }

    public static Key write(VersionKey key) {
        return Key.newBuilder().setName(key.name()).setVersion(key.version()).build();
    }

    public static VersionKey read(Key key) {
        return new VersionKey(key.getName(), key.getVersion());
    }

    /** Throws a {@link Refusal} for the number of a tensor type that only a later release knows. */
    public static void checkType(int number) {
        if (!Wire.isKnownType(number)) {
            throw unreadable();
        }
    }

    /** Returns the constant with that name, or empty if this release does not have it. */
    public static <E extends Enum<E>> Optional<E> byName(Class<E> type, String name) {
        try {
            return Optional.of(Enum.valueOf(type, name));
        } catch (IllegalArgumentException unknown) {
            return Optional.empty();
        }
    }

    private static Refusal unreadable() {
        return Refusal.rejected("another node has sent what this one cannot read; are their releases far apart?");
    }
}
