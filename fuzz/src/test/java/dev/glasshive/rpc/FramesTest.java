package dev.glasshive.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.netty.buffer.Unpooled;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;

class FramesTest {
    private static final int LIMIT = 1 << 16;

    @FuzzTest
    void areTheSameHoweverTheBytesArrive(byte[] bytes) {
        assertThat(read(bytes, 1)).isEqualTo(read(bytes, Math.max(1, bytes.length)));
    }

    private static List<Object> read(byte[] bytes, int step) {
        List<Object> seen = new ArrayList<>();
        FrameReader reader = new FrameReader(LIMIT, size -> {
            assertThat(size).isLessThanOrEqualTo(LIMIT);
            return new byte[size];
        });
        try {
            for (int at = 0; at < bytes.length; at += step) {
                reader.read(Unpooled.wrappedBuffer(bytes, at, step), (frame, size, whole) -> {
                    assertThat(size).isEqualTo(frame.bytes());
                    seen.add(frame);
                });
            }
        } catch (ProtocolException refusal) {
            seen.add(refusal.getMessage());
        }
        return seen;
    }
}
