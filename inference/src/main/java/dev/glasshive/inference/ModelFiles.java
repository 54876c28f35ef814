package dev.glasshive.inference;

import java.nio.file.Path;
import java.util.List;

/**
 * What a look at a model's file shows, short of loading it.
 *
 * @param dataFiles the further files that it needs, such as external weights
 * @param fileBytes the size of all of its files, which is the least that it can take in memory
 * @param memoryBytes what it is expected to take while it loads and afterwards
 */
public record ModelFiles(List<Path> dataFiles, long fileBytes, long memoryBytes) {
    public ModelFiles {
        dataFiles = List.copyOf(dataFiles);
    }
}
