package dev.glasshive.core.request;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a model's inputs each input of a request stands for, if the request does not fit the model as it is.
 *
 * <p>That depends on the number of inputs and on content types, which may come last in a body. So the inputs are first
 * read as they are declared, and converted once the whole request is there.
 */
final class InputConversion {
    private static final int MAX_INPUTS = 100_000;

    private final Contract contract;
    private final Signature signature;
    private final BufferBudget.Lease lease;
    private final TensorConverter converter;
    private final List<RequestInput> sent = new ArrayList<>();

    /** {@code fitting} has the inputs that came before the first one that does not fit. */
    InputConversion(Contract contract, BufferBudget.Lease lease, @Nullable RequestInput[] fitting) {
        this.contract = contract;
        this.signature = contract.signature();
        this.lease = lease;
        this.converter = new TensorConverter(contract, lease);
        for (RequestInput input : fitting) {
            if (input != null) {
                sent.add(input);
            }
        }
    }

    /** Returns the position of the model's only required input, or a negative number if it has none or several. */
    static int soleRequiredInput(Signature signature) {
        int sole = SignatureIndex.ABSENT;
        for (int i = 0; i < signature.inputs().size(); i++) {
            if (!signature.inputs().get(i).optional()) {
                if (sole >= 0) {
                    return SignatureIndex.ABSENT;
                }
                sole = i;
            }
        }
        return sole;
    }

    RequestInput add(String name, String datatype, long[] shape) {
        if (sent.size() >= MAX_INPUTS) {
            throw Refusal.invalid("the request has more than " + MAX_INPUTS + " inputs; send the columns as a matrix");
        }
        DataType type = InputChecks.datatypeOf(signature, name, datatype);
        InputChecks.checkDimensions(name, shape);
        lease.take(RequestInput.OVERHEAD_BYTES);
        RequestInput input = new RequestInput(name, type, shape, lease, RequestInput.Use.CONVERTED);
        sent.add(input);
        return input;
    }

    long bytes() {
        long bytes = 0;
        for (RequestInput input : sent) {
            bytes += input.tensor().byteSize();
        }
        return bytes;
    }

    /** Returns the model's inputs in the signature's order, with null for each that the request does not give. */
    @Nullable
    Tensor[] convert(String contentType) {
        @Nullable Tensor[] tensors = new Tensor[signature.inputs().size()];
        int sole = soleRequiredInput(signature);
        List<RequestInput> forSole = new ArrayList<>();
        for (RequestInput input : sent) {
            int position = sole >= 0
                    ? contract.positionOf(input.name())
                    : contract.index().inputForColumn(input.name());
            if (sole >= 0 && (position < 0 || position == sole)) {
                forSole.add(input);
            } else if (position < 0) {
                throw Refusal.invalid(InputChecks.noSuchInput(signature, input.name()));
            } else if (tensors[position] == null) {
                tensors[position] = converter.fromTensor(signature.inputs().get(position), input);
            } else {
                throw InputChecks.givenTwice(input.name());
            }
        }
        if (!forSole.isEmpty()) {
            boolean dataFrame = contentType.isEmpty()
                    ? contract.rules() == InputRules.CONVERT_DATA_FRAMES
                    : contentType.equals(ContentTypes.DATA_FRAME);
            tensors[sole] = convertSole(signature.inputs().get(sole), forSole, dataFrame);
        }
        return tensors;
    }

    /** Makes the model's only required input, from one tensor of any name or from columns. */
    private Tensor convertSole(TensorSpec spec, List<RequestInput> inputs, boolean dataFrame) {
        RequestInput first = inputs.get(0);
        boolean several = inputs.size() > 1;
        boolean ownName = first.name().equals(spec.name());
        boolean frameColumn = dataFrame && first.isColumn();
        if (!signature.columns().isEmpty()) {
            if (several || (!ownName && (frameColumn || contract.index().column(first.name()) >= 0))) {
                return converter.fromColumns(spec, ColumnMatching.byName(contract, inputs));
            }
        } else if (frameColumn && ColumnMatching.isMatrix(spec)) {
            return converter.fromColumns(spec, ColumnMatching.inOrder(spec, inputs));
        }
        if (several || (!ownName && sent.size() > 1)) {
            throw surplus(spec, inputs);
        }
        return converter.fromTensor(spec, first);
    }

    private Refusal surplus(TensorSpec spec, List<RequestInput> inputs) {
        for (RequestInput input : inputs) {
            if (!input.name().equals(spec.name())) {
                boolean likeColumns = inputs.size() > 1
                        && ColumnMatching.isMatrix(spec)
                        && inputs.stream().allMatch(RequestInput::isColumn);
                String advice = ". It has no names for its columns, so it takes one input for each only in their order,"
                        + " with the request's parameter " + ContentTypes.PARAMETER + " set to "
                        + Text.quote(ContentTypes.DATA_FRAME);
                return Refusal.invalid(InputChecks.noSuchInput(signature, input.name()) + (likeColumns ? advice : ""));
            }
        }
        return InputChecks.givenTwice(spec.name());
    }
}
