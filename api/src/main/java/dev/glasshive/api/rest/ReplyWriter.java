package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import dev.glasshive.api.service.ModelMetadata;
import dev.glasshive.common.Json;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Contract;
import dev.glasshive.inference.Tensor;
import dev.glasshive.worker.link.WireParameters;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Writes the JSON of an inference reply. Binary outputs are named in it, and their bytes follow it. */
record ReplyWriter(
        ModelSource model,
        Contract contract,
        ReplyOptions options,
        List<Tensor> outputs,
        Map<String, Object> parameters)
        implements Json.Content {
    private static final String BINARY_SIZE = "binary_data_size";

    // The field names are encoded once, not for each reply.
    private static final SerializedString MODEL_NAME = new SerializedString("model_name");
    private static final SerializedString MODEL_VERSION = new SerializedString("model_version");
    private static final SerializedString OUTPUTS = new SerializedString("outputs");
    private static final SerializedString NAME = new SerializedString("name");
    private static final SerializedString DATATYPE = new SerializedString("datatype");
    private static final SerializedString SHAPE = new SerializedString("shape");
    private static final SerializedString PARAMETERS = new SerializedString("parameters");
    private static final SerializedString DATA = new SerializedString("data");
    private static final SerializedString CLASS_LABELS = new SerializedString(ModelMetadata.CLASS_LABELS);

    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        json.writeStartObject();
        writeField(json, MODEL_NAME, model.name());
        writeField(json, MODEL_VERSION, model.versionName());
        if (options.id != null) {
            json.writeStringField("id", options.id);
        }
        if (!parameters.isEmpty()) {
            json.writeFieldName(PARAMETERS);
            json.writeStartObject();
            for (Map.Entry<String, Object> own : parameters.entrySet()) {
                WireParameters.writeStrictly(json, own.getKey(), own.getValue());
            }
            json.writeEndObject();
        }
        json.writeFieldName(OUTPUTS);
        json.writeStartArray();
        for (int i = 0; i < outputs.size(); i++) {
            writeOutput(json, outputs.get(i));
        }
        json.writeEndArray();
        json.writeEndObject();
    }

    private void writeOutput(JsonGenerator json, Tensor output) throws IOException {
        json.writeStartObject();
        writeField(json, NAME, output.name());
        writeField(json, DATATYPE, output.type().name());
        json.writeFieldName(SHAPE);
        json.writeStartArray();
        for (int axis = 0; axis < output.rank(); axis++) {
            json.writeNumber(output.dimension(axis));
        }
        json.writeEndArray();
        boolean binary = options.isBinary(output.name());
        SerializedString labels = contract.classLabelsOf(output);
        if (binary || labels != null || !output.parameters().isEmpty()) {
            json.writeFieldName(PARAMETERS);
            json.writeStartObject();
            for (Map.Entry<String, Object> own : output.parameters().entrySet()) {
                // A client would take a model's own binary_data_size for the server's, and misread the body.
                if (!own.getKey().equals(BINARY_SIZE)) {
                    WireParameters.writeStrictly(json, own.getKey(), own.getValue());
                }
            }
            if (binary) {
                json.writeNumberField(BINARY_SIZE, output.byteSize());
            }
            if (labels != null) {
                json.writeFieldName(CLASS_LABELS);
                json.writeString(labels);
            }
            json.writeEndObject();
        }
        if (!binary) {
            json.writeFieldName(DATA);
            JsonTensorWriter.write(json, output);
        }
        json.writeEndObject();
    }

    private static void writeField(JsonGenerator json, SerializedString name, String value) throws IOException {
        json.writeFieldName(name);
        json.writeString(value);
    }
}
