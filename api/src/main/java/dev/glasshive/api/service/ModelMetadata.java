package dev.glasshive.api.service;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Json;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What the metadata call says of one version of a model. */
public record ModelMetadata(String name, List<String> versions, String platform, Signature signature, String type) {
    /** The parameter of an output that holds its class labels. */
    public static final String CLASS_LABELS = "class_labels";

    /** A longer parameter is left out, since gRPC clients refuse a reply past 4m. */
    private static final int MAX_PARAMETER_BYTES = 1 << 20;

    /** Returns a tensor's shape. The protocol cannot express an unknown rank, so that becomes one free dimension. */
    public static List<Long> shapeOf(TensorSpec spec) {
        return spec.shape() == null ? List.of(TensorSpec.FREE) : spec.shape();
    }

    /**
     * Returns the required inputs or the optional ones. They are listed apart, because clients that generate requests
     * from metadata would otherwise overwrite the optional inputs' defaults.
     */
    public List<TensorSpec> inputs(boolean optional) {
        return signature.inputs().stream()
                .filter(input -> input.optional() == optional)
                .toList();
    }

    /**
     * Returns the parameters of the required input: the names of its columns and their categories, if the model knows
     * them. Each is JSON in a string, since a parameter cannot be a list.
     */
    public Map<String, String> columnParameters() {
        Map<String, String> parameters = new LinkedHashMap<>();
        List<Column> columns = signature.columns();
        List<Column> categorical = columns.stream()
                .filter(column -> !column.categories().isEmpty() || column.hasUnknownCategories())
                .toList();
        if (!columns.isEmpty()) {
            putUnlessLong(
                    parameters,
                    "columns",
                    Json.array(columns.stream().map(Column::name).toList()));
        }
        if (!categorical.isEmpty()) {
            putUnlessLong(parameters, "categories", Json.object(json -> {
                for (Column column : categorical) {
                    if (column.hasUnknownCategories()) {
                        json.writeNullField(column.name());
                    } else {
                        Json.field(json, column.name(), Json.array(column.categories()));
                    }
                }
            }));
        }
        return parameters;
    }

    private static void putUnlessLong(Map<String, String> parameters, String name, Json.Content value) {
        byte[] text = Json.bytes(value);
        if (text.length <= MAX_PARAMETER_BYTES) {
            parameters.put(name, new String(text, UTF_8));
        }
    }
}
