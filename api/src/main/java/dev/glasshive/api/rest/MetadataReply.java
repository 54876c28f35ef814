package dev.glasshive.api.rest;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonInclude.Include;
import dev.glasshive.api.service.ModelMetadata;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.TensorSpec;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The JSON of a model's metadata. */
record MetadataReply(
        String name,
        List<String> versions,
        String platform,
        List<TensorEntry> inputs,
        @JsonInclude(Include.NON_EMPTY) List<TensorEntry> optionalInputs,
        List<TensorEntry> outputs,
        Map<String, String> properties) {
    record TensorEntry(
            String name,
            String datatype,
            List<Long> shape,
            @JsonInclude(Include.NON_EMPTY) Map<String, String> parameters) {}

    static MetadataReply of(ModelMetadata model) {
        return new MetadataReply(
                model.name(),
                model.versions(),
                model.platform(),
                describe(model.inputs(false), spec -> model.columnParameters()),
                describe(model.inputs(true), spec -> Map.of()),
                describe(model.signature().outputs(), MetadataReply::classLabels),
                Map.of("type", model.type()));
    }

    private static List<TensorEntry> describe(
            List<TensorSpec> specs, Function<TensorSpec, Map<String, String>> parameters) {
        return specs.stream()
                .map(spec -> new TensorEntry(
                        spec.name(), spec.type().name(), ModelMetadata.shapeOf(spec), parameters.apply(spec)))
                .toList();
    }

    private static Map<String, String> classLabels(TensorSpec output) {
        return output.classLabels().isEmpty()
                ? Map.of()
                : Map.of(ModelMetadata.CLASS_LABELS, Contract.classLabelsOf(output));
    }
}
