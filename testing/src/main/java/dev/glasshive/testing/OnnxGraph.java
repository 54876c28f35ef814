package dev.glasshive.testing;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Builds small ONNX files, so that a test shows the model that it is about. */
public final class OnnxGraph {
    /** A dimension of any size. */
    public static final long ANY = -1;

    private static final List<String> ELEMENT_TYPES =
            List.of("- FP32 UINT8 INT8 UINT16 INT16 INT32 INT64 BYTES BOOL FP16 FP64 UINT32 UINT64 COMPLEX64 - BF16"
                    .split(" "));
    private static final Set<String> ML_OPERATORS = Set.of("ZipMap", "LabelEncoder");

    private final ProtoMessage graph = new ProtoMessage().text(2, "test");
    private final Map<String, ByteString> externalFiles = new HashMap<>();
    private final Map<String, Integer> operatorSets = new TreeMap<>(Map.of("", 17, "ai.onnx.ml", 3));
    private long irVersion = 9;

    public OnnxGraph irVersion(long version) {
        irVersion = version;
        return this;
    }

    public OnnxGraph input(String name, DataType type, long... shape) {
        return value(11, name, tensorType(type.name(), shape));
    }

    public OnnxGraph inputOfAnyRank(String name, DataType type) {
        return value(11, name, tensorType(type.name(), null));
    }

    public OnnxGraph complexInput(String name) {
        return value(11, name, tensorType("COMPLEX64", null));
    }

    public OnnxGraph output(String name, DataType type, long... shape) {
        return value(12, name, tensorType(type.name(), shape));
    }

    public OnnxGraph outputOfAnyRank(String name, DataType type) {
        return value(12, name, tensorType(type.name(), null));
    }

    public OnnxGraph sequenceOutput(String name) {
        return value(12, name, sequenceOf(tensorType("FP32", null)));
    }

    /** An output as ZipMap gives it: a map from class to probability for each row. */
    public OnnxGraph mapsOutput(String name, DataType keys) {
        ProtoMessage map =
                new ProtoMessage().number(1, ELEMENT_TYPES.indexOf(keys.name())).message(2, tensorType("FP32", null));
        return value(12, name, sequenceOf(new ProtoMessage().message(5, map)));
    }

    public OnnxGraph weights(Tensor tensor) {
        graph.message(5, header(tensor).bytes(9, ByteString.copyFrom(tensor.data())));
        return this;
    }

    /** Weights that {@link #write} puts in a file beside the model. */
    public OnnxGraph externalWeights(Tensor tensor, String fileName) {
        externalFiles.put(fileName, ByteString.copyFrom(tensor.data()));
        ProtoMessage location = new ProtoMessage().text(1, "location").text(2, fileName);
        graph.message(5, header(tensor).message(13, location).number(14, 1));
        return this;
    }

    /**
     * Adds an operator. A custom one is named with its domain and a dot.
     *
     * @param inputs names, with spaces between
     * @param outputs the same
     * @param attributes names, each followed by an integer, a string, a list of longs, floats or strings, a type or a graph
     */
    public OnnxGraph node(String operator, String inputs, String outputs, Object... attributes) {
        int dot = operator.lastIndexOf('.');
        String domain = dot >= 0 ? operator.substring(0, dot) : ML_OPERATORS.contains(operator) ? "ai.onnx.ml" : "";
        operatorSets.putIfAbsent(domain, 1);
        ProtoMessage node =
                new ProtoMessage().text(4, operator.substring(dot + 1)).text(7, domain);
        Arrays.stream(inputs.split(" ")).filter(name -> !inputs.isEmpty()).forEach(name -> node.text(1, name));
        Arrays.stream(outputs.split(" ")).forEach(name -> node.text(2, name));
        for (int i = 0; i < attributes.length; i += 2) {
            node.message(5, attribute((String) attributes[i], attributes[i + 1]));
        }
        graph.message(1, node);
        return this;
    }

    public Path write(Path file) {
        ProtoMessage model = new ProtoMessage().number(1, irVersion).message(7, graph);
        operatorSets.forEach((domain, version) ->
                model.message(8, new ProtoMessage().text(1, domain).number(2, version)));
        try {
            Files.createDirectories(requireNonNull(file.getParent()));
            for (Map.Entry<String, ByteString> external : externalFiles.entrySet()) {
                Files.write(
                        file.resolveSibling(external.getKey()),
                        external.getValue().toByteArray());
            }
            return Files.write(file, model.toByteString().toByteArray());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private OnnxGraph value(int field, String name, ProtoMessage type) {
        graph.message(field, new ProtoMessage().text(1, name).message(2, type));
        return this;
    }

    private static ProtoMessage attribute(String name, Object value) {
        ProtoMessage attribute = new ProtoMessage().text(1, name);
        if (value instanceof Integer number) {
            return attribute.number(3, number).number(20, 2);
        }
        if (value instanceof String text) {
            return attribute.text(4, text).number(20, 3);
        }
        if (value instanceof DataType type) {
            return attribute.number(3, ELEMENT_TYPES.indexOf(type.name())).number(20, 2);
        }
        if (value instanceof OnnxGraph subgraph) {
            return attribute.message(6, subgraph.graph).number(20, 5);
        }
        List<?> items = (List<?>) value;
        for (Object item : items) {
            if (item instanceof Long number) {
                attribute.number(8, number);
            } else if (item instanceof Float number) {
                attribute.real(7, number);
            } else {
                attribute.text(9, item.toString());
            }
        }
        return attribute.number(20, items.get(0) instanceof Long ? 7 : items.get(0) instanceof Float ? 6 : 8);
    }

    private static ProtoMessage header(Tensor tensor) {
        ProtoMessage header = new ProtoMessage()
                .number(2, ELEMENT_TYPES.indexOf(tensor.type().name()))
                .text(8, tensor.name());
        Arrays.stream(tensor.shape()).forEach(dimension -> header.number(1, dimension));
        return header;
    }

    private static ProtoMessage sequenceOf(ProtoMessage element) {
        return new ProtoMessage().message(4, new ProtoMessage().message(1, element));
    }

    private static ProtoMessage tensorType(String element, long @Nullable [] shape) {
        ProtoMessage tensor = new ProtoMessage().number(1, ELEMENT_TYPES.indexOf(element));
        if (shape != null) {
            ProtoMessage dimensions = new ProtoMessage();
            for (long size : shape) {
                dimensions.message(1, size == ANY ? new ProtoMessage() : new ProtoMessage().number(1, size));
            }
            tensor.message(2, dimensions);
        }
        return new ProtoMessage().message(1, tensor);
    }
}
