package dev.glasshive.inference;

import java.nio.file.Path;
import java.util.List;

/**
 * What inspecting a model's file shows, without loading it.
 *
 * @param dataFiles the further files that it needs, such as external weights
 * @param fileBytes the size of all of its files, which is the least that it can take in memory
 * @param memoryBytes what the model is expected to take; it is refused if that much is not available
 * @param peakBytes the most that it may take while it loads, which is set aside if it can be
 */
public record ModelFiles(List<Path> dataFiles, long fileBytes, long memoryBytes, long peakBytes) {
    public ModelFiles {
        dataFiles = List.copyOf(dataFiles);
    }
}
