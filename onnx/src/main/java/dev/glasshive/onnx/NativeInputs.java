package dev.glasshive.onnx;

import ai.onnxruntime.OrtException;
import com.sun.jna.Memory;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;

/**
 * One run's inputs in native memory. Small ones go into a buffer that is used again; large ones into memory that is
 * freed on close, where a direct buffer would wait for the garbage collector.
 */
final class NativeInputs implements AutoCloseable {
    private static final int ALIGNMENT = 64;
    private static final int SCRATCH_BYTES = 1 << 20;
    /**
     * Holds as many buffers as there have been runs at once. A thread-local one would outlive its thread until a full
     * GC.
     */
    private static final Deque<ByteBuffer> SPARE = new ConcurrentLinkedDeque<>();

    private final NativeBinding binding;
    private final List<Tensor> tensors;
    private final long[] handles;
    private final List<Memory> allocations = new ArrayList<>(0);
    private @Nullable ByteBuffer scratch;
    private int scratchUsed;

    NativeInputs(NativeBinding binding, List<Tensor> tensors) {
        this.binding = binding;
        this.tensors = tensors;
        this.handles = new long[tensors.size()];
    }

    String[] names() {
        String[] names = new String[tensors.size()];
        Arrays.setAll(names, i -> tensors.get(i).name());
        return names;
    }

    /** Copies the tensors out of the heap and returns the runtime's handles for them. */
    long[] create() throws OrtException {
        for (int i = 0; i < handles.length; i++) {
            Tensor tensor = tensors.get(i);
            handles[i] = tensor.type() == DataType.BYTES ? binding.createStrings(tensor) : createNumbers(tensor);
        }
        return handles;
    }

    @Override
    public void close() {
        for (long handle : handles) {
            if (handle != 0) {
                binding.release(handle);
            }
        }
        allocations.forEach(Memory::close);
        if (scratch != null) {
            SPARE.push(scratch);
            scratch = null;
        }
    }

    private ByteBuffer scratch() {
        if (scratch == null) {
            ByteBuffer spare = SPARE.poll();
            scratch = spare != null
                    ? spare
                    : ByteBuffer.allocateDirect(SCRATCH_BYTES + ALIGNMENT).alignedSlice(ALIGNMENT);
        }
        return scratch;
    }

    private long createNumbers(Tensor tensor) throws OrtException {
        int size = tensor.byteSize();
        ByteBuffer buffer;
        int offset = 0;
        if (size <= SCRATCH_BYTES - scratchUsed) {
            buffer = scratch();
            offset = scratchUsed;
            scratchUsed += (size + ALIGNMENT - 1) & -ALIGNMENT;
        } else {
            Memory memory = new Memory(size);
            allocations.add(memory);
            buffer = memory.getByteBuffer(0, size);
        }
        buffer.put(offset, tensor.data(), 0, size);
        return binding.wrap(buffer, offset, tensor);
    }
}
