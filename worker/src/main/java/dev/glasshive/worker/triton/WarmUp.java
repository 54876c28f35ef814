package dev.glasshive.worker.triton;

import dev.glasshive.common.Text;
import dev.glasshive.common.TextFiles;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.wire.WarmUpSample;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs the samples of {@code model_warmup}. As in Triton, one that fails fails the load. */
record WarmUp(ConfiguredModel model, TritonSetup setup) {
    private static final int MAX_INPUT_BYTES = 64 << 20;
    private static final long MAX_OUTPUT_BYTES = 256 << 20;

    void run() throws ModelException {
        List<String> outputs =
                model.signature().outputs().stream().map(TensorSpec::name).toList();
        for (WarmUpSample sample : setup.config().getModelWarmupList()) {
            try {
                InferenceRequest request = new InferenceRequest(inputsOf(sample), outputs);
                for (int i = 0; i < Math.max(1, sample.getCount()); i++) {
                    model.run(request, MAX_OUTPUT_BYTES, new Cancellation());
                }
            } catch (ModelException | IllegalArgumentException e) {
                throw new ModelException(
                        "the warm-up " + Text.quote(sample.getName()) + " in " + TritonSetup.FILE + " failed: "
                                + e.getMessage(),
                        e);
            }
        }
    }

    private List<Tensor> inputsOf(WarmUpSample sample) throws ModelException {
        for (String name : sample.getInputsMap().keySet()) {
            if (model.signature().input(name) == null) {
                throw new ModelException("the model has no input " + Text.quote(name));
            }
        }
        List<Tensor> inputs = new ArrayList<>();
        for (TensorSpec spec : model.signature().inputs()) {
            WarmUpSample.Input input = sample.getInputsMap().get(spec.name());
            if (input != null) {
                inputs.add(tensorOf(spec, input, Math.max(1, sample.getBatchSize())));
            } else if (!spec.optional()) {
                throw new ModelException("it has nothing for the input " + Text.quote(spec.name()));
            }
        }
        return inputs;
    }

    private Tensor tensorOf(TensorSpec spec, WarmUpSample.Input input, int batchSize) throws ModelException {
        List<Long> declared = spec.shape();
        boolean batched = setup.config().getMaxBatchSize() > 0
                || (declared != null && declared.size() == input.getDimsCount() + 1);
        int rows = batched ? batchSize : 1;
        long[] shape = Stream.concat(Stream.of((long) rows).filter(any -> batched), input.getDimsList().stream())
                .mapToLong(Long::longValue)
                .toArray();
        DataType type = TritonSetup.dataTypeOf(input.getDataType());
        if (!spec.admits(shape) || (type != null && type != spec.type())) {
            throw new ModelException("input " + Text.quote(spec.name()) + " is " + spec.type() + declared
                    + ", and the sample is " + (type == null ? spec.type() : type) + Arrays.toString(shape));
        }
        long elements = Tensor.elementCount(shape);
        checkSize(
                spec,
                elements > MAX_INPUT_BYTES ? elements : elements * spec.type().width());
        if (input.hasInputDataFile()) {
            byte[] row = read(input.getInputDataFile());
            checkSize(spec, (long) row.length * rows);
            ByteBuffer data = ByteBuffer.allocate(row.length * rows);
            IntStream.range(0, rows).forEach(unused -> data.put(row));
            return new Tensor(spec.name(), spec.type(), shape, data.flip());
        }
        ByteBuffer data = ByteBuffer.allocate((int) elements * spec.type().width());
        if (input.getRandomData()) {
            fillAtRandom(data.duplicate().order(ByteOrder.LITTLE_ENDIAN), spec.type());
        }
        return new Tensor(spec.name(), spec.type(), shape, data);
    }

    private byte[] read(String name) throws ModelException {
        try {
            return TextFiles.readBytes(
                    setup.folder().resolve(TritonSetup.WARM_UP_FOLDER + "/" + name), MAX_INPUT_BYTES);
        } catch (IOException e) {
            throw new ModelException(Text.quote(TritonSetup.WARM_UP_FOLDER + "/" + name) + " " + e.getMessage(), e);
        }
    }

    private static void checkSize(TensorSpec spec, long bytes) throws ModelException {
        if (bytes > MAX_INPUT_BYTES) {
            throw new ModelException("input " + Text.quote(spec.name()) + " is over " + MAX_INPUT_BYTES + " bytes");
        }
    }

    /** Fills in values from 0 to 1, which are also safe as indices. Strings stay empty. */
    private static void fillAtRandom(ByteBuffer data, DataType type) {
        SplittableRandom random = new SplittableRandom(0);
        for (int at = 0; type != DataType.BYTES && at < data.limit(); at += type.width()) {
            switch (type) {
                case FP64 -> data.putDouble(at, random.nextDouble());
                case FP32 -> data.putFloat(at, random.nextFloat());
                case FP16, BF16 -> data.putShort(at, (short) random.nextInt(0x3C00));
                default -> data.put(at, (byte) random.nextInt(2));
            }
        }
    }
}
