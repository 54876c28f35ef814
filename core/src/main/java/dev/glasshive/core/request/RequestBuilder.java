package dev.glasshive.core.request;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.link.WireParameters;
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
    private String id = "";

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
                RequestInput input = new RequestInput(spec.name(), spec.type(), shape, lease, RequestInput.Use.AS_SENT);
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

    /** Whether an input so far differs from the model's own. */
    public boolean needsConversion() {
        return conversion != null;
    }

    /** Sets the value of the request's parameter {@link ContentTypes#PARAMETER}. */
    public void setContentType(String value) {
        parameters = ContentTypes.asParameters(value);
    }

    /** Sets all of the request's parameters, which only an open signature gets. */
    public void setParameters(Map<String, Object> all) {
        parameters = all;
    }

    /**
     * Adds a parameter to those that a reader collects for the request, an input or an output, and charges it to the lease.
     * Only for an open signature.
     */
    public void keepParameter(Map<String, Object> into, String name, Object value) {
        requireNonNull(open).keepParameter(into, name, value);
    }

    /** Sets the caller's id for the request, which only an open signature gets. */
    public void setId(String value) {
        id = value;
    }

    /** Requests an output. {@code classes} is the value of its classification parameter, or 0, and {@code others} are the rest. */
    public void output(String name, long classes, Map<String, Object> others) {
        if (open == null) {
            addFixedOutput(name);
        } else {
            open.addOutput(name, others);
        }
        if (classes != 0) {
            classification = classification == null ? new Classification(contract) : classification;
            classification.ask(name, classes);
        }
    }

    private void addFixedOutput(String name) {
        TensorSpec spec = signature.output(name);
        if (spec == null) {
            throw Refusal.invalid(Text.printable(
                            signature.unserved().getOrDefault(name, "the model has no output " + Text.quote(name)))
                    + "; its outputs are " + InputChecks.names(signature.outputs()));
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

    public static Refusal parametersTooLong() {
        return Refusal.invalid(WireParameters.TOO_LONG);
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
            return open.build(parameters, id);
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
