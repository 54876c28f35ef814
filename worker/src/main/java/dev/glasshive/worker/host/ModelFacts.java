package dev.glasshive.worker.host;

import dev.glasshive.common.FileStamp;
import dev.glasshive.inference.Signature;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a load has found out about a model.
 *
 * @param labels from the label files of its config.pbtxt, by output
 * @param stamp of its files as the load ended
 * @param bytes the memory that it takes
 */
public record ModelFacts(
        Signature signature,
        Map<String, List<String>> labels,
        Optional<String> mergeHazard,
        FileStamp stamp,
        long bytes) {}
