package dev.glasshive.inference;

import java.nio.file.Path;
import java.util.List;

/**
 * What a look at a model's file shows, short of loading it.
 *
 * @param dataFiles the further files that it needs, such as external weights
 * @param fileBytes the size of all of its files, which is the least that it can take in memory
 * @param memoryBytes what it is expected to take; it is refused if that cannot be had
 * @param peakBytes the most that it may take while it loads, which is set aside if it can be
 */
public record ModelFiles(List<Path> dataFiles, long fileBytes, long memoryBytes, long peakBytes) {
    public ModelFiles {
        dataFiles = List.copyOf(dataFiles);
    }
}
