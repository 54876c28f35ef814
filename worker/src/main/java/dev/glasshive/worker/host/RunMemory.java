package dev.glasshive.worker.host;

/**
 * What a process that runs models may take besides its loaded models.
 *
 * @param runBytes for what its runs allocate, which is {@code --run-memory}
 * @param processBytes for its JVM and its buffers
 */
public record RunMemory(long runBytes, long processBytes) {}
