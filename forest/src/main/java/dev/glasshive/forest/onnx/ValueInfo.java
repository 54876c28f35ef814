package dev.glasshive.forest.onnx;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.TensorSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a ValueInfoProto declares of an input, an output or a value between them.
 *
 * @param tensor its TypeProto.Tensor, which is empty if it has another type
 */
record ValueInfo(String name, ProtoMessage tensor) {
    private static final int ELEMENT_TYPE = 1;
    private static final int SHAPE = 2;
    private static final int MAX_RANK = 8;

    static ValueInfo read(ProtoMessage info) throws IOException, ModelException {
        String name = info.allowing("an input or output", 1, 2, 3, 4).one(1).text();
        // ONNX Runtime's Java binding cannot pass such a name, so the model is refused there.
        if (name.isEmpty() || name.chars().anyMatch(c -> c == 0 || Character.isSurrogate((char) c))) {
            throw new ModelException("the name " + Quote.of(name) + " is empty, or has NUL or a character past U+FFFF");
        }
        ProtoMessage type = info.one(2);
        ProtoMessage tensor = type.one(1);
        if (tensor.length() > 0) {
            type.allowing("a tensor's type", 1, 6);
        }
        return new ValueInfo(name, tensor.allowing("a tensor's type", ELEMENT_TYPE, SHAPE));
    }

    TensorSpec spec() throws IOException, ModelException {
        if (tensor.length() == 0) {
            throw new ModelException(Quote.of(name) + " is not declared as a tensor");
        }
        return new TensorSpec(name, Constant.typeOf(tensor.number(ELEMENT_TYPE, 0)), shape(), false, List.of());
    }

    private @Nullable List<Long> shape() throws IOException, ModelException {
        if (tensor.first(SHAPE) == null) {
            return null;
        }
        List<Long> shape = new ArrayList<>();
        for (ProtoMessage dimension : tensor.one(SHAPE).all(1)) {
            long size = dimension.number(1, TensorSpec.FREE);
            if (shape.size() == MAX_RANK || (size >= 0 && dimension.first(2) != null)) {
                throw new ModelException(Quote.of(name) + " has a shape that is not supported");
            }
            shape.add(Math.max(size, TensorSpec.FREE));
        }
        return shape;
    }
}
