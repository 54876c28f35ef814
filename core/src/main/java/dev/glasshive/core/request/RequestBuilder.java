package dev.glasshive.core.request;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.TritonSetup;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks what a protocol reads against a model's signature, each tensor's header before its data. */
public final class RequestBuilder {
    public static final int MAX_RANK = 32;
    public static final int MAX_ID_LENGTH = 4096;

    /** An empty tensor costs its sender nothing, but a model may allocate by its other dimensions. */
    private static final long MAX_EMPTY_EXTENT = 1 << 24;

    private final Contract contract;
    private final Signature signature;
    private final BufferBudget.Lease lease;
    private final @Nullable Tensor[] inputs;
    private final boolean[] declared;
    private final List<String> outputs = new ArrayList<>();
    private SchedulingParameters scheduling = SchedulingParameters.NONE;
    private @Nullable Classification classification;

    RequestBuilder(Contract contract, BufferBudget.Lease lease) {
        this.contract = contract;
        this.signature = contract.signature();
        this.lease = lease;
        this.inputs = new Tensor[signature.inputs().size()];
        this.declared = new boolean[inputs.length];
    }

    public Contract contract() {
        return contract;
    }

    public Signature signature() {
        return signature;
    }

    /** The names of the model's inputs, quoted for a message. */
    public String inputNames() {
        return names(signature.inputs());
    }

    /** Checks an input's header. The caller goes on to give it its data. */
    public Input input(String name, String datatype, long[] shape) {
        TensorSpec spec = signature.input(name);
        if (spec == null) {
            throw Refusal.invalid("the model has no input " + Text.quote(name) + "; its inputs are " + inputNames());
        }
        int index = signature.inputs().indexOf(spec);
        if (declared[index]) {
            throw Refusal.invalidInput(name, "it is given twice");
        }
        declared[index] = true;
        if (!spec.type().name().equals(datatype)) {
            throw Refusal.invalidInput(name, "expected datatype " + spec.type() + ", found " + Text.quote(datatype));
        }
        for (long dimension : shape) {
            if (dimension < 0 || dimension > Integer.MAX_VALUE) {
                throw Refusal.invalidInput(
                        name, "shape " + Arrays.toString(shape) + " has a dimension outside 0 to " + Integer.MAX_VALUE);
            }
        }
        if (Tensor.elementCount(shape) == 0
                && Tensor.elementCount(
                                Arrays.stream(shape).filter(size -> size > 0).toArray())
                        > MAX_EMPTY_EXTENT) {
            throw Refusal.invalidInput(
                    name,
                    "shape " + Arrays.toString(shape) + " is empty, so its other dimensions may multiply to at most "
                            + MAX_EMPTY_EXTENT);
        }
        if (!spec.admits(shape)) {
            throw Refusal.invalidInput(
                    name, "expected shape " + spec.shape() + " (-1 is any size), found " + Arrays.toString(shape));
        }
        if (contract.rowLimit() > 0 && shape.length > 0 && shape[0] > contract.rowLimit()) {
            throw Refusal.invalidInput(
                    name,
                    "it has " + shape[0] + " rows, and max_batch_size in " + TritonSetup.FILE + " is "
                            + contract.rowLimit());
        }
        return new Input(index, spec, shape);
    }

    /** Requests an output. {@code classes} is the value of its classification parameter, or 0. */
    public void output(String name, long classes) {
        TensorSpec spec = signature.output(name);
        if (spec == null) {
            throw Refusal.invalid(
                    "the model has no output " + Text.quote(name) + "; its outputs are " + names(signature.outputs()));
        }
        if (outputs.contains(name)) {
            throw Refusal.invalid("output " + Text.quote(name) + " is requested twice");
        }
        outputs.add(spec.name());
        if (classes != 0) {
            classification = classification == null ? new Classification(contract) : classification;
            classification.ask(spec, classes);
        }
    }

    /** Sets a parameter for which {@link SchedulingParameters#isParameter} is true. */
    public void schedule(String parameter, long value) {
        scheduling = scheduling.with(parameter, value);
    }

    public static Refusal tooManyDimensions() {
        return Refusal.invalid("an input's shape has more than " + MAX_RANK + " dimensions");
    }

    public static String checkId(String id) {
        if (id.length() > MAX_ID_LENGTH) {
            throw Refusal.invalid("the id is longer than " + MAX_ID_LENGTH + " characters");
        }
        return id;
    }

    SchedulingParameters scheduling() {
        return scheduling;
    }

    /** Null if no output is to be classified. */
    @Nullable
    Classification classification() {
        return classification;
    }

    InferenceRequest build() {
        List<Tensor> given = new ArrayList<>(inputs.length);
        for (int i = 0; i < inputs.length; i++) {
            Tensor input = inputs[i];
            TensorSpec spec = signature.inputs().get(i);
            if (input != null) {
                given.add(input);
            } else if (!spec.optional()) {
                String shape = spec.shape() == null ? "" : " of shape " + spec.shape();
                throw Refusal.invalidInput(spec.name(), "it is missing; expected " + spec.type() + shape);
            }
        }
        if (outputs.isEmpty()) {
            for (TensorSpec output : signature.outputs()) {
                if (!output.optional()) {
                    outputs.add(output.name());
                }
            }
        }
        return new InferenceRequest(given, outputs);
    }

    private static String names(List<TensorSpec> specs) {
        return specs.isEmpty()
                ? "none"
                : Text.quoteAll(specs.stream().map(TensorSpec::name).toList());
    }

    /** An input whose header has been checked, and whose data is still to come. */
    public final class Input {
        private final int index;
        private final TensorSpec spec;
        private final long[] shape;

        private Input(int index, TensorSpec spec, long[] shape) {
            this.index = index;
            this.spec = spec;
            this.shape = shape;
        }

        public DataType type() {
            return spec.type();
        }

        public long[] shape() {
            return shape;
        }

        /** Takes data in the protocol's binary form, without a copy. */
        public void setRaw(ByteBuffer data) {
            try {
                inputs[index] = new Tensor(spec.name(), spec.type(), shape, data);
            } catch (IllegalArgumentException e) {
                throw invalid(String.valueOf(e.getMessage()));
            }
        }

        /**
         * Starts data that comes value by value.
         *
         * @param mostValues how many values the body could hold. A shape that needs more is refused before any
         *     allocation
         */
        public TensorWriter startValues(long mostValues) {
            long count = Tensor.elementCount(shape);
            if (count > mostValues) {
                String needs = count == Long.MAX_VALUE ? "too many" : Long.toString(count);
                throw invalid(
                        "shape " + Arrays.toString(shape) + " needs " + needs + " values, more than the body holds");
            }
            if (count * spec.type().width() > Payload.UNLIMITED) {
                throw Refusal.tooLarge("input " + Text.quote(spec.name()) + " is larger than 2g");
            }
            return new TensorWriter(this, (int) count, lease);
        }

        public Refusal invalid(String problem) {
            return Refusal.invalidInput(spec.name(), problem);
        }
    }
}
