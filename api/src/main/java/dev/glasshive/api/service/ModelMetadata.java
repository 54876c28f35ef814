package dev.glasshive.api.service;

import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import java.util.List;

/** What the metadata call says of one version of a model. */
public record ModelMetadata(String name, List<String> versions, String platform, Signature signature, String type) {
    /** The parameter of an output that holds its class labels. */
    public static final String CLASS_LABELS = "class_labels";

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
}
