package dev.glasshive.onnx;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.onnx.internal.Outline;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Turns a graph's inputs and outputs into a signature, refuses inputs that the protocol cannot carry, and leaves such outputs out. */
final class Signatures {
    private Signatures() {}

    /** {@code replaced} has the outputs that are served with another type or shape than the file declares. */
    static Signature of(ModelOutline outline, Map<String, TensorSpec> replaced) throws ModelException {
        Set<String> initializers = outline.initializers();
        List<TensorSpec> inputs = new ArrayList<>();
        for (Outline.Value input : outline.graph().getInputList()) {
            boolean hasDefault = initializers.contains(input.getName());
            if (!hasDefault || (outline.allowsOverridingInitializers() && isServable(input))) {
                inputs.add(spec("input", input, hasDefault));
            }
        }
        Map<String, TensorSpec> outputs = new LinkedHashMap<>();
        Map<String, String> unserved = new TreeMap<>();
        for (Outline.Value output : outline.graph().getOutputList()) {
            TensorSpec replacement = replaced.get(output.getName());
            try {
                outputs.put(output.getName(), replacement == null ? spec("output", output, false) : replacement);
            } catch (ModelException e) {
                unserved.put(output.getName(), String.valueOf(e.getMessage()));
            }
        }
        if (outputs.isEmpty()) {
            throw new ModelException(unserved.values().stream().findFirst().orElse("the graph has no outputs"));
        }
        return new Signature(inputs, List.copyOf(outputs.values()), List.of(), false, unserved);
    }

    private static boolean isServable(Outline.Value value) {
        return ElementTypes.dataType(value.getType().getTensor().getElementType())
                .isPresent();
    }

    private static TensorSpec spec(String role, Outline.Value value, boolean optional) throws ModelException {
        String subject = role + " '" + value.getName() + "'";
        if (!NativeBinding.passesIntact(value.getName())) {
            throw new ModelException(
                    subject + " has NUL or a character past U+FFFF in its name, which the runtime cannot be given");
        }
        Outline.Type type = value.getType();
        if (type.getKindCase() == Outline.Type.KindCase.KIND_NOT_SET) {
            throw new ModelException(subject + " declares no type");
        }
        if (!type.hasTensor()) {
            String kind = type.getKindCase().name().toLowerCase(Locale.ROOT).replace('_', ' ');
            throw new ModelException(
                    subject + " has the type " + kind + ", and the protocol carries only dense tensors");
        }
        int element = type.getTensor().getElementType();
        DataType dataType = ElementTypes.dataType(element)
                .orElseThrow(() -> new ModelException(subject + " has the element type " + ElementTypes.name(element)
                        + ", which the protocol lacks"));
        return new TensorSpec(value.getName(), dataType, shape(type.getTensor()), optional, List.of());
    }

    private static @Nullable List<Long> shape(Outline.TensorType tensor) {
        if (!tensor.hasShape()) {
            return null;
        }
        return tensor.getShape().getDimensionList().stream()
                .map(dimension ->
                        dimension.hasSize() && dimension.getSize() >= 0 ? dimension.getSize() : TensorSpec.FREE)
                .toList();
    }
}
