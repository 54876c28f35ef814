package dev.glasshive.core.execution;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.worker.host.SizeEstimate;
import java.util.function.Consumer;

/**
 * What a worker is asked to load.
 *
 * @param runtime the name of the runtime that has accepted the file
 * @param stamp of the files before the load, for a worker that takes none itself
 * @param size what the model is expected to take
 */
public record LoadSpec(
        ModelSource source,
        String runtime,
        FileStamp stamp,
        SizeEstimate size,
        Consumer<String> warnings,
        Isolation isolation) {}
