package dev.glasshive.forest.onnx;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.ModelException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What the names in a graph stand for, as far as it has been compiled. */
final class GraphNames {
    private final Map<String, Value> values = new HashMap<>();
    private final Map<String, Constant> initializers = new HashMap<>();

    /** The labels of the values that come from a ZipMap. Each is served as the matrix that went into that. */
    private final Map<String, List<?>> mapKeys = new HashMap<>();

    private long initializerValues;

    void define(String name, Value value) throws ModelException {
        checkNew(name);
        values.put(name, value);
    }

    void defineInitializer(String name, Constant tensor) throws ModelException {
        checkNew(name);
        initializerValues += tensor.values().length;
        ForestBuilder.checkSize(initializerValues);
        initializers.put(name, tensor);
    }

    boolean isInitializer(String name) {
        return initializers.containsKey(name);
    }

    Value value(String name) throws ModelException {
        Value value = values.get(name);
        if (value == null) {
            throw new ModelException("expected " + Quote.of(name) + " to be an input, or to come from an earlier node");
        }
        return value;
    }

    Constant constant(String name) throws ModelException {
        Constant tensor = initializers.get(name);
        if (tensor == null) {
            throw new ModelException("expected " + Quote.of(name) + " to be an initializer");
        }
        return tensor;
    }

    /** Empty unless the value comes from a ZipMap. */
    List<?> mapKeys(String name) {
        return mapKeys.getOrDefault(name, List.of());
    }

    void setMapKeys(String name, List<?> keys) {
        mapKeys.put(name, keys);
    }

    private void checkNew(String name) throws ModelException {
        if (name.isEmpty() || values.containsKey(name) || initializers.containsKey(name)) {
            throw new ModelException("the name " + Quote.of(name) + " is empty, or is defined twice");
        }
    }
}
