package dev.glasshive.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class FrameTest {
    private final List<Frame> frames = new ArrayList<>();

    @Test
    void aRequestIsTheseBytes() {
        Frame frame = new Frame(
                Frame.Type.REQUEST,
                7,
                2,
                1000,
                new Message(List.of(ByteBuffer.wrap(new byte[] {1, 2}), ByteBuffer.allocate(0))));

        assertThat(HexFormat.of().formatHex(bytes(frame)))
                .isEqualTo("47010700" + "00000002" + "0000000000000002" + "00000000000003e8" + "00000002" + "00000000"
                        + "0102");
    }

    /** Nodes of different releases exchange frames, so none of these numbers may change. */
    @Test
    void typesAndReasonsKeepTheirCodes() {
        assertThat(Stream.of(Frame.Type.values())
                        .map(type -> type + "=" + bytes(new Frame(type, 0, 1, 0, Message.EMPTY))[1]))
                .containsExactlyInAnyOrder("HELLO=0", "REQUEST=1", "CANCEL=2", "REPLY=3", "ERROR=4", "RECALL=5");
        assertThat(Stream.of(RpcException.Reason.values())
                        .map(reason -> reason + "=" + bytes(Frame.error(1, new RpcException(reason, "")))[2]))
                .containsExactlyInAnyOrder(
                        "FAILED=0", "TIMEOUT=1", "CANCELLED=2", "OVERLOADED=3", "TOO_LARGE=4", "DISCONNECTED=5");
    }

    @Property(tries = 200, seed = "1")
    void framesSurviveBeingCutAnywhere(@ForAll long seed) throws IOException {
        Random random = new Random(seed);
        List<Frame> sent = Stream.generate(() -> randomFrame(random)).limit(5).toList();
        ByteBuf stream =
                Unpooled.wrappedBuffer(sent.stream().map(FrameTest::bytes).toArray(byte[][]::new));
        List<Frame> read = new ArrayList<>();
        FrameReader reader = new FrameReader(1 << 20, byte[]::new);
        while (stream.isReadable()) {
            int piece = 1 + random.nextInt(random.nextBoolean() ? 30 : 30_000);
            reader.read(stream.readSlice(Math.min(piece, stream.readableBytes())), (frame, size, whole) -> {
                assertThat(size).isEqualTo(frame.bytes());
                read.add(frame);
            });
        }
        stream.release();
        assertThat(read).isEqualTo(sent);
    }

    @Test
    void aMessageForWhichThereIsNoMemoryIsSkippedAndTheNextIsRead() throws IOException {
        FrameReader reader = new FrameReader(1000, size -> new byte[size == 100 ? Integer.MAX_VALUE : size]);
        Message large = new Message(List.of(ByteBuffer.allocate(1), ByteBuffer.allocate(100), ByteBuffer.allocate(3)));
        Frame next = new Frame(Frame.Type.REPLY, 0, 2, 0, Message.ofText("next"));
        List<Boolean> wholeness = new ArrayList<>();
        for (Frame frame : List.of(new Frame(Frame.Type.REPLY, 0, 1, 0, large), next)) {
            reader.read(Unpooled.wrappedBuffer(bytes(frame)), (read, size, whole) -> {
                frames.add(read);
                wholeness.add(whole);
            });
        }

        assertThat(frames).containsExactly(new Frame(Frame.Type.REPLY, 0, 1, 0, Message.EMPTY), next);
        assertThat(wholeness).containsExactly(false, true);
    }

    static byte[] bytes(Frame frame) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (ByteBuf buffer : frame.encode(ByteBufAllocator.DEFAULT)) {
            out.writeBytes(ByteBufUtil.getBytes(buffer));
            buffer.release();
        }
        return out.toByteArray();
    }

    private static Frame randomFrame(Random random) {
        List<ByteBuffer> parts = new ArrayList<>();
        for (int i = random.nextInt(4); i > 0; i--) {
            byte[] part = new byte[random.nextInt(random.nextInt(10) == 0 ? 100_000 : 5)];
            random.nextBytes(part);
            parts.add(ByteBuffer.wrap(part));
        }
        return new Frame(
                Frame.Type.REQUEST, random.nextInt(256), random.nextLong(), random.nextLong(), new Message(parts));
    }
}
