package dev.glasshive.forest.onnx;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Collects the outputs of a run from its blocks of rows, within the limit on their size. */
final class Results {
    private final List<Value> values;
    private final int rows;
    private final long maxBytes;
    private final ByteBuffer[] buffers;
    private long bytes;

    /** The size of numbers is known at once, so too many of them fail the run before it starts. */
    Results(List<Value> values, int rows, long maxBytes) throws ModelException {
        this.values = values;
        this.rows = rows;
        this.maxBytes = Math.min(maxBytes, Integer.MAX_VALUE - 8);
        this.buffers = new ByteBuffer[values.size()];
        for (Value value : values) {
            count(knownBytes(value));
        }
    }

    void append(BlockState block) throws ModelException {
        for (int i = 0; i < buffers.length; i++) {
            Value value = values.get(i);
            ByteBuffer data = block.data(value).duplicate();
            if (value.type() == DataType.BYTES) {
                count(data.remaining());
            }
            if (block.rows == rows) {
                buffers[i] = data.position(data.limit());
                continue;
            }
            ByteBuffer buffer = buffers[i] == null ? ByteBuffer.allocate((int) knownBytes(value)) : buffers[i];
            if (buffer.remaining() < data.remaining()) {
                long needed = buffer.position() + (long) data.remaining();
                long spare = Math.min(needed / 2, (maxBytes - bytes) / buffers.length);
                buffer = ByteBuffer.allocate((int) (needed + spare)).put(buffer.flip());
            }
            buffers[i] = buffer.put(data);
        }
    }

    List<Tensor> tensors(List<String> names) {
        List<Tensor> tensors = new ArrayList<>(buffers.length);
        for (int i = 0; i < buffers.length; i++) {
            Value value = values.get(i);
            tensors.add(new Tensor(names.get(i), value.type(), value.shape(rows), buffers[i].flip()));
        }
        return tensors;
    }

    private long knownBytes(Value value) {
        return value.type() == DataType.BYTES
                ? 0
                : (long) rows * value.columns() * value.type().width();
    }

    private void count(long more) throws ModelException {
        bytes += more;
        if (bytes > maxBytes) {
            throw new ModelException("the outputs of " + rows + " rows need at least " + bytes
                    + " bytes, over the limit of " + maxBytes + " (--max-buffered)");
        }
    }
}
