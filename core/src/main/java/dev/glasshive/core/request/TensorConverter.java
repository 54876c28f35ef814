package dev.glasshive.core.request;

import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.util.Arrays;
import java.util.List;

/** Makes a tensor with the name, datatype and shape of a model's input. Copies take their bytes from the lease. */
record TensorConverter(Contract contract, BufferBudget.Lease lease) {
    Tensor fromTensor(TensorSpec spec, RequestInput input) {
        if ((input.type() == DataType.BYTES) != (spec.type() == DataType.BYTES) && !ValueSource.holdsJson(input)) {
            throw InputChecks.wrongDatatype(spec, input.name(), input.type().name());
        }
        long[] shape = fittedShape(spec, input);
        InputChecks.checkRows(contract, input.name(), shape);
        if (input.type() == spec.type() && !input.hasNulls() && !ValueSource.isEncoded(input)) {
            return new Tensor(spec.name(), spec.type(), shape, input.tensor().data());
        }
        return interleave(spec, shape, List.of(input), List.of());
    }

    /** {@code inputs} are in the order of the matrix's columns. */
    Tensor fromColumns(TensorSpec spec, List<RequestInput> inputs) {
        long[] shape = ColumnMatching.shapeOf(inputs);
        if (!spec.admits(shape)) {
            throw Refusal.invalidInput(spec.name(), InputChecks.wrongShape(spec, shape) + " in the request's columns");
        }
        InputChecks.checkRows(contract, inputs.get(0).name(), shape);
        return interleave(spec, shape, inputs, contract.signature().columns());
    }

    /** Takes one value from each input in turn. {@code columns} is empty, or has one entry for each input. */
    private Tensor interleave(TensorSpec spec, long[] shape, List<RequestInput> inputs, List<Column> columns) {
        RequestInput result = new RequestInput(spec.name(), spec.type(), shape, lease, RequestInput.Use.AS_SENT);
        TensorWriter out = result.startValues(Long.MAX_VALUE);
        out.setOrigins(inputs);
        CastingSink cast = new CastingSink(spec.type(), out);
        ValueSource[] sources = new ValueSource[inputs.size()];
        for (int i = 0; i < sources.length; i++) {
            boolean categorical =
                    !columns.isEmpty() && !columns.get(i).categories().isEmpty();
            sources[i] = new ValueSource(
                    inputs.get(i),
                    categorical ? contract.index().categories(i, columns.get(i)).encodingInto(cast) : cast);
        }
        for (int left = inputs.get(0).tensor().elementCount(); left > 0; left--) {
            for (ValueSource source : sources) {
                source.copyNext();
            }
        }
        out.finish();
        inputs.forEach(RequestInput::discard);
        return result.tensor();
    }

    /** Reads a scalar as [1], [N,1] as [N], and [N] as one column or one row, whichever the model admits. */
    private static long[] fittedShape(TensorSpec spec, RequestInput input) {
        long[] shape = input.shape();
        if (spec.admits(shape)) {
            return shape;
        }
        if (shape.length == 1) {
            long[] column = {shape[0], 1};
            long[] row = {1, shape[0]};
            if (spec.admits(column) && spec.admits(row) && shape[0] != 1) {
                throw input.invalid(InputChecks.wrongShape(spec, shape) + ", which could mean "
                        + Arrays.toString(column) + " or " + Arrays.toString(row));
            }
            if (spec.admits(column) || spec.admits(row)) {
                return spec.admits(column) ? column : row;
            }
        } else if (shape.length == 0 && List.of(1L).equals(spec.shape())) {
            return new long[] {1};
        } else if (input.isColumn() && spec.admits(new long[] {shape[0]})) {
            return new long[] {shape[0]};
        }
        throw input.invalid(InputChecks.wrongShape(spec, shape));
    }
}
