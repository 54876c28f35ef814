package dev.glasshive.core.request;

import dev.glasshive.common.Text;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes a request for a model from what a protocol reads: it checks the inputs, and converts those that do not fit. */
public final class RequestBuilder {
    public static final int MAX_RANK = 32;
    public static final int MAX_ID_LENGTH = 4096;

    private final Contract contract;
    private final Signature signature;
    private final BufferBudget.Lease lease;
    private final boolean strict;

    /** The inputs that fit the model as they are, in the signature's order. */
    private final @Nullable RequestInput[] inputs;

    private final List<String> outputs = new ArrayList<>();
    private SchedulingParameters scheduling = SchedulingParameters.NONE;
    private @Nullable Classification classification;
    private Map<String, Object> parameters = Map.of();

    /** Null for a fixed signature. Otherwise it takes all inputs and outputs. */
    private final @Nullable OpenRequest open;

    /** Null until an input does not fit. From then on it takes all inputs. */
    private @Nullable InputConversion conversion;

    /** A {@code forwarded} request has been converted by the node that received it, and is not converted again. */
    RequestBuilder(Contract contract, BufferBudget.Lease lease, boolean forwarded) {
        this.contract = contract;
        this.signature = contract.signature();
        this.lease = lease;
        this.strict = forwarded || contract.rules() == InputRules.STRICT;
        this.open = signature.open() ? new OpenRequest(contract, lease) : null;
        this.inputs = new RequestInput[signature.open() ? 0 : signature.inputs().size()];
    }

    public Contract contract() {
        return contract;
    }

    public Signature signature() {
        return signature;
    }

    /** The names of the model's inputs, quoted for a message. */
    public String inputNames() {
        return InputChecks.names(signature.inputs());
    }

    /** Declares an input. The caller goes on to give it its data. */
    public RequestInput input(String name, String datatype, long[] shape) {
        if (open != null) {
            return open.addInput(name, datatype, shape);
        }
        if (conversion == null) {
            int position = contract.positionOf(name);
            TensorSpec spec = position < 0 ? null : signature.inputs().get(position);
            if (spec != null && inputs[position] == null && spec.type().name().equals(datatype) && spec.admits(shape)) {
                InputChecks.checkDimensions(name, shape);
                InputChecks.checkRows(contract, name, shape);
                RequestInput input = new RequestInput(spec.name(), spec.type(), shape, lease, false);
                inputs[position] = input;
                return input;
            }
            if (strict) {
                throw mismatch(position, name, datatype, shape);
            }
            conversion = new InputConversion(contract, lease, inputs);
        }
        return conversion.add(name, datatype, shape);
    }

    /** Whether content types have an effect, given the inputs so far. */
    public boolean needsContentTypes() {
        return conversion != null || open != null;
    }

    /** Whether an input so far differs from the model's own. */
    boolean needsConversion() {
        return conversion != null;
    }

    /** Sets the value of the request's parameter {@link ContentTypes#PARAMETER}. */
    public void setContentType(String value) {
        parameters = ContentTypes.asParameters(value);
    }

    /** Sets all of the request's parameters, as another node has passed them on. */
    public void setParameters(Map<String, Object> all) {
        parameters = all;
    }

    /** Requests an output. {@code classes} is the value of its classification parameter, or 0. */
    public void output(String name, long classes) {
        if (open == null) {
            addFixedOutput(name);
        } else {
            open.addOutput(name);
        }
        if (classes != 0) {
            classification = classification == null ? new Classification(contract) : classification;
            classification.ask(name, classes);
        }
    }

    private void addFixedOutput(String name) {
        TensorSpec spec = signature.output(name);
        if (spec == null) {
            throw Refusal.invalid("the model has no output " + Text.quote(name) + "; its outputs are "
                    + InputChecks.names(signature.outputs()));
        }
        if (outputs.contains(name)) {
            throw InputChecks.requestedTwice(name);
        }
        outputs.add(spec.name());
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

    /** The bytes that {@link #build} has to convert, at most. */
    long conversionWork() {
        return conversion == null ? 0 : conversion.bytes();
    }

    InferenceRequest build() {
        if (open != null) {
            return open.build(parameters);
        }
        @Nullable Tensor[] converted = conversion == null ? null : conversion.convert(ContentTypes.among(parameters));
        List<Tensor> given = new ArrayList<>(inputs.length);
        for (int i = 0; i < inputs.length; i++) {
            RequestInput own = inputs[i];
            Tensor input = converted != null ? converted[i] : own == null ? null : own.tensor();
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

    private Refusal mismatch(int position, String name, String datatype, long[] shape) {
        if (position < 0) {
            return Refusal.invalid(InputChecks.noSuchInput(signature, name));
        }
        TensorSpec spec = signature.inputs().get(position);
        if (inputs[position] != null) {
            return InputChecks.givenTwice(name);
        }
        if (!spec.type().name().equals(datatype)) {
            return InputChecks.wrongDatatype(spec, name, datatype);
        }
        InputChecks.checkDimensions(name, shape);
        return Refusal.invalidInput(name, InputChecks.wrongShape(spec, shape));
    }
}
