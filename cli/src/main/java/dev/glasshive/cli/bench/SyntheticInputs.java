package dev.glasshive.cli.bench;

import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Tensors that fit a model's metadata. Floats are from 0 to 1. Integers are 0 or 1, since any table has those rows. */
final class SyntheticInputs {
    private static final long MAX_BYTES = 256 << 20;
    private static final int TEXT_BYTES = 8;

    private SyntheticInputs() {}

    static Tensor make(Target.Input input, Plan plan, Random random) throws IOException {
        DataType type = Stream.of(DataType.values())
                .filter(known -> known.name().equals(input.datatype()))
                .findFirst()
                .orElseThrow(() -> new IOException("the input " + Text.quote(input.name())
                        + " has the unknown datatype " + Text.quote(input.datatype())));
        List<Long> declared = plan.shapes().getOrDefault(input.name(), input.shape());
        long[] shape = new long[declared.size()];
        Arrays.setAll(shape, axis -> declared.get(axis) >= 0 ? declared.get(axis) : axis == 0 ? plan.rows() : 1);
        double bytes = Arrays.stream(shape)
                .asDoubleStream()
                .reduce(type.width() + (type == DataType.BYTES ? TEXT_BYTES : 0), (a, b) -> a * b);
        if (bytes > MAX_BYTES) {
            throw new IOException(
                    "the input " + Text.quote(input.name()) + " would have more than " + Values.formatSize(MAX_BYTES));
        }
        ByteBuffer data = ByteBuffer.allocate((int) bytes).order(ByteOrder.LITTLE_ENDIAN);
        while (data.hasRemaining()) {
            putElement(data, type, random);
        }
        return new Tensor(input.name(), type, shape, data.flip());
    }

    private static void putElement(ByteBuffer data, DataType type, Random random) {
        switch (type) {
            case FP32 -> data.putFloat(random.nextInt(10_000) / 1e4f);
            case FP64 -> data.putDouble(random.nextInt(10_000) / 1e4);
            // The bits of 1.0.
            case FP16 -> data.putShort((short) (random.nextInt(2) * 0x3C00));
            case BF16 -> data.putShort((short) (random.nextInt(2) * 0x3F80));
            case BYTES -> {
                data.putInt(TEXT_BYTES);
                random.ints(TEXT_BYTES, 'a', 'z' + 1).forEach(letter -> data.put((byte) letter));
            }
            default -> data.put((byte) random.nextInt(2)).position(data.position() + type.width() - 1);
        }
    }
}
