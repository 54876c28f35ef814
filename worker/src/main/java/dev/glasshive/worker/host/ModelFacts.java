package dev.glasshive.worker.host;

import dev.glasshive.common.FileStamp;
import dev.glasshive.inference.Signature;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a load has found out about a model.
 *
 * @param labels the lines of the label files that its config.pbtxt names, by output
 * @param stamp the stamp of its files when the load ended
 * @param bytes the memory that it takes
 */
public record ModelFacts(
        Signature signature,
        Map<String, List<String>> labels,
        Optional<String> mergeHazard,
        FileStamp stamp,
        long bytes) {}
