package dev.glasshive.worker.host;

/**
 * What the runs of one process may allocate.
 *
 * @param runBytes the value of {@code --run-memory}
 * @param bufferBytes the room for the runtime's copies of inputs and outputs
 */
public record RunMemory(long runBytes, long bufferBytes) {
    long totalBytes() {
        return runBytes + bufferBytes;
    }
}
