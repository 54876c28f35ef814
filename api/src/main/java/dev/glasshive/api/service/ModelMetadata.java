package dev.glasshive.api.service;

import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import java.util.List;

/** What the metadata call says of one version of a model. */
public record ModelMetadata(String name, List<String> versions, String platform, Signature signature, String type) {
    /** The parameter of an output that holds its class labels. */
    public static final String CLASS_LABELS = "class_labels";

    /** The protocol cannot say that the rank is open; one free dimension is the nearest. */
    public static List<Long> shapeOf(TensorSpec spec) {
        return spec.shape() == null ? List.of(TensorSpec.FREE) : spec.shape();
    }

    /** Clients that make up requests from metadata would overwrite a model's defaults if these were listed together. */
    public List<TensorSpec> inputs(boolean optional) {
        return signature.inputs().stream()
                .filter(input -> input.optional() == optional)
                .toList();
    }
}
