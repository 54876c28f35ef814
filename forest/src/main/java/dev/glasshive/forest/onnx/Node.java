package dev.glasshive.forest.onnx;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A NodeProto. It notes which attributes have been asked for, so that a node with any other can be declined. */
final class Node {
    final String operator;
    final String domain;
    final String name;
    final List<String> inputs;
    final List<String> outputs;

    private final ProtoMessage message;
    private final Map<String, ProtoMessage> attributes = new HashMap<>();
    private final Set<String> used = new HashSet<>();
    private boolean repeatsAttribute;

    Node(ProtoMessage message) throws IOException, ModelException {
        this.message = message;
        inputs = message.texts(1);
        outputs = message.texts(2);
        name = message.one(3).text();
        operator = message.one(4).text();
        domain = message.one(7).text();
        for (ProtoMessage attribute : message.all(5)) {
            ProtoMessage key = attribute.first(1);
            repeatsAttribute |= attributes.put(key == null ? "" : key.text(), attribute) != null;
        }
    }

    boolean has(String attribute) {
        return attributes.containsKey(attribute);
    }

    Attribute get(String attribute) throws ModelException {
        ProtoMessage found = attributes.get(attribute);
        if (found == null) {
            throw unsupported("lacks the attribute " + attribute);
        }
        used.add(attribute);
        return new Attribute("the attribute " + attribute + " of " + operator, found);
    }

    long integer(String attribute, long absent) throws IOException, ModelException {
        return has(attribute) ? get(attribute).integer() : absent;
    }

    String text(String attribute, String absent) throws IOException, ModelException {
        return has(attribute) ? get(attribute).text() : absent;
    }

    /** Empty if the attribute is absent. */
    double[] floats(String attribute) throws IOException, ModelException {
        return has(attribute) ? get(attribute).floats() : new double[0];
    }

    /** The values of a tensor with one dimension. */
    double[] vector(String attribute, DataType type) throws IOException, ModelException {
        Constant tensor = get(attribute).tensor();
        require(
                tensor.type() == type && tensor.shape().size() == 1,
                "needs a vector of another type as a tensor attribute");
        return tensor.values();
    }

    /** The class labels, from {@code classlabels_strings} or else the attribute of integers. */
    List<?> labels(String integers) throws IOException, ModelException {
        List<?> labels = has(integers)
                ? get(integers).longs()
                : get("classlabels_strings").texts();
        require(!labels.isEmpty(), "has no class labels");
        return labels;
    }

    void require(boolean condition, String problem) throws ModelException {
        if (!condition) {
            throw unsupported(problem);
        }
    }

    /** Declines the node if it has something that its operator has not asked for. */
    void checkAllUsed() throws IOException, ModelException {
        message.allowing("a node", 1, 2, 3, 4, 5, 6, 7, 9);
        require(!repeatsAttribute, "has an attribute twice");
        for (String attribute : attributes.keySet()) {
            if (!used.contains(attribute)) {
                throw unsupported("has the attribute " + Quote.of(attribute));
            }
        }
    }

    ModelException unsupported(String problem) {
        return new ModelException(
                "the forest runtime cannot run the operator " + Quote.of(operator) + ", which " + problem);
    }
}
