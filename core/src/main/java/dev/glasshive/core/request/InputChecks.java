package dev.glasshive.core.request;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.TritonSetup;
import java.util.Arrays;
import java.util.List;

/** The checks of an input's header, and their messages, that apply whether or not the input is converted. */
final class InputChecks {
    /** An empty tensor costs its sender nothing, but a model may allocate by its other dimensions. */
    private static final long MAX_EMPTY_EXTENT = 1 << 24;

    private static final List<DataType> DATATYPES = List.of(DataType.values());

    private InputChecks() {}

    static DataType datatypeOf(Signature signature, String name, String datatype) {
        for (DataType type : DATATYPES) {
            if (type.name().equals(datatype)) {
                return type;
            }
        }
        TensorSpec spec = signature.open() ? null : signature.input(name);
        throw spec != null
                ? wrongDatatype(spec, name, datatype)
                : Refusal.invalidInput(
                        name, "expected a datatype among " + DATATYPES + ", found " + Text.quote(datatype));
    }

    static void checkDimensions(String name, long[] shape) {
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
    }

    static void checkRows(Contract contract, String name, long[] shape) {
        if (contract.rowLimit() > 0 && shape.length > 0 && shape[0] > contract.rowLimit()) {
            throw Refusal.invalidInput(
                    name,
                    "it has " + shape[0] + " rows, and max_batch_size in " + TritonSetup.FILE + " is "
                            + contract.rowLimit());
        }
    }

    static String noSuchInput(Signature signature, String name) {
        return "the model has no input " + Text.quote(name) + "; its inputs are " + names(signature.inputs());
    }

    static Refusal givenTwice(String name) {
        return Refusal.invalidInput(name, "it is given twice");
    }

    static Refusal requestedTwice(String output) {
        return Refusal.invalid("output " + Text.quote(output) + " is requested twice");
    }

    static Refusal wrongDatatype(TensorSpec spec, String name, String datatype) {
        return Refusal.invalidInput(name, "expected datatype " + spec.type() + ", found " + Text.quote(datatype));
    }

    static String wrongShape(TensorSpec spec, long[] shape) {
        return "expected shape " + spec.shape() + " (-1 is any size), found " + Arrays.toString(shape);
    }

    static String names(List<TensorSpec> specs) {
        return specs.isEmpty()
                ? "none"
                : Text.quoteAll(specs.stream().map(TensorSpec::name).toList());
    }
}
