package dev.glasshive.worker.triton;

import dev.glasshive.inference.DataType;
import dev.glasshive.worker.triton.wire.ElementType;
import dev.glasshive.worker.triton.wire.ModelConfig;
import dev.glasshive.worker.triton.wire.ModelOutput;
import dev.glasshive.worker.triton.wire.WarmUpSample;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A model's {@code config.pbtxt}.
 *
 * @param folder the folder that holds it and the files that it names
 */
public record TritonSetup(ModelConfig config, Path folder) {
    public static final String FILE = "config.pbtxt";

    /** The name of Triton's backend for forests. */
    public static final String FIL = "fil";

    public static final String ENSEMBLE = "ensemble";

    static final String WARM_UP_FOLDER = "warmup";

    public boolean isEnsemble() {
        return config.hasEnsembleScheduling() || config.getPlatform().equals(ENSEMBLE);
    }

    public boolean isFil() {
        return config.getBackend().equals(FIL);
    }

    /** Whether the file omits its inputs or its outputs. Only then does Triton complete it from the model. */
    public boolean isPartial() {
        return config.getInputCount() == 0 || config.getOutputCount() == 0;
    }

    /** Whether the model, and not the file, decides if the first axis counts rows. */
    public boolean leavesBatchAxisOpen() {
        return isPartial() && !config.hasMaxBatchSize();
    }

    /** The paths of the label files and the warm-up data, relative to the folder. */
    public List<String> namedFiles() {
        Stream<String> samples = config.getModelWarmupList().stream()
                .flatMap(sample -> sample.getInputsMap().values().stream())
                .filter(WarmUpSample.Input::hasInputDataFile)
                .map(input -> WARM_UP_FOLDER + "/" + input.getInputDataFile());
        return Stream.concat(config.getOutputList().stream().map(ModelOutput::getLabelFilename), samples)
                .filter(name -> !name.isEmpty())
                .toList();
    }

    /** Returns null for {@code TYPE_INVALID}, which is how an absent type is parsed. */
    static @Nullable DataType dataTypeOf(ElementType type) {
        return switch (type) {
            case TYPE_INVALID, UNRECOGNIZED -> null;
            case TYPE_STRING -> DataType.BYTES;
            default -> DataType.valueOf(type.name().substring("TYPE_".length()));
        };
    }

    public static ElementType elementTypeOf(DataType type) {
        return type == DataType.BYTES ? ElementType.TYPE_STRING : ElementType.valueOf("TYPE_" + type);
    }
}
