package dev.glasshive.server.service;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.server.support.Json;
import java.util.List;

/** What the metadata call says of one version of a model. */
public record ModelMetadata(String name, List<String> versions, String platform, Signature signature, String type) {
    /** The parameter of an output that holds its class labels. */
    public static final String CLASS_LABELS = "class_labels";

    /** The protocol cannot say that the rank is open; one free dimension is the nearest. */
    public static List<Long> shapeOf(TensorSpec spec) {
        return spec.shape() == null ? List.of(TensorSpec.FREE) : spec.shape();
    }

    /** An output that has been classified has them in its values. */
    public static boolean hasClassLabels(Tensor output, TensorSpec spec) {
        return !spec.classLabels().isEmpty() && output.type() == spec.type();
    }

    /** A JSON array in a string, since a parameter cannot be a list. */
    public static String classLabelsOf(TensorSpec spec) {
        return new String(Json.bytes(Json.array(spec.classLabels())), UTF_8);
    }

    /** Clients that make up requests from metadata would overwrite a model's defaults if these were listed together. */
    public List<TensorSpec> inputs(boolean optional) {
        return signature.inputs().stream()
                .filter(input -> input.optional() == optional)
                .toList();
    }
}
