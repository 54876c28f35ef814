package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonToken;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.ContentTypes;
import dev.glasshive.core.request.JsonCursor;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.core.request.RequestInput;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads the body of KServe's V1 protocol, which has no names, datatypes or shapes for its tensors. It collects each tensor's
 * values as a flat JSON list, finds those three, and leaves the values to the reader of the V2 protocol.
 */
final class V1RequestReader {
    private static final String UNNAMED = "input-0";
    private static final int MAX_COLUMNS = 10_000;
    private static final int COLUMN_OVERHEAD_BYTES = 512;

    private final RequestBuilder request;
    private final Signature signature;
    private final BufferBudget.Lease lease;
    private final ReplyOptions options = new ReplyOptions();
    private final Map<String, V1Values> columns = new LinkedHashMap<>();
    private @Nullable V1Values unnamed;
    private boolean hasData;

    /** How many objects of columns the instances have been. */
    private long objects;

    private V1RequestReader(RequestBuilder request, BufferBudget.Lease lease) {
        this.request = request;
        this.signature = request.signature();
        this.lease = lease;
    }

    static ReplyOptions read(Payload body, RequestBuilder request, BufferBudget.Lease lease) {
        V1RequestReader reader = new V1RequestReader(request, lease);
        JsonCursor.readBody(body.array(), body.size(), reader::readFields);
        reader.addInputs();
        return reader.options;
    }

    private void readFields(JsonCursor json) throws IOException {
        for (String field = json.nextField(); field != null; field = json.nextField()) {
            if (field.equals("id")) {
                options.id = RequestBuilder.checkId(json.text(field));
                request.setId(options.id);
            } else if (!field.equals("instances") && !field.equals("inputs")) {
                json.skip();
            } else if (hasData) {
                throw Refusal.invalid("expected either \"instances\" or \"inputs\", once");
            } else {
                hasData = true;
                readData(json, field);
            }
        }
    }

    private void readData(JsonCursor json, String field) throws IOException {
        if (json.parser.hasToken(JsonToken.START_OBJECT) && field.equals("inputs")) {
            readObject(json, false);
            return;
        }
        json.expect(JsonToken.START_ARRAY, field, "a list");
        for (JsonToken token = json.parser.nextToken(); token != JsonToken.END_ARRAY; token = json.parser.nextToken()) {
            if (token == JsonToken.START_OBJECT ? unnamed != null : objects > 0) {
                throw Refusal.invalid(field + ": either all must be objects, or none");
            } else if (token == JsonToken.START_OBJECT) {
                readObject(json, true);
            } else {
                unnamed = unnamed == null ? new V1Values(field, lease) : unnamed;
                unnamed.addRow(json);
            }
        }
    }

    /**
     * In an instance, a list is a part of a column to KServe's servers, and one row of an input to TensorFlow Serving. It is
     * the second if the model has an input of that name with more than one column.
     */
    private void readObject(JsonCursor json, boolean isInstance) throws IOException {
        objects++;
        int count = 0;
        for (String name = json.parser.nextFieldName(); name != null; name = json.parser.nextFieldName()) {
            V1Values column = columnFor(name);
            count++;
            if (json.parser.nextToken() != JsonToken.START_ARRAY || (isInstance && takesListAsRow(name))) {
                column.addRow(json);
            } else {
                while (json.parser.nextToken() != JsonToken.END_ARRAY) {
                    column.addRow(json);
                }
            }
            if (++column.mentions != objects) {
                throw Refusal.invalid("each instance must have the column " + Text.quote(name) + " once");
            }
        }
        if (count != columns.size()) {
            throw Refusal.invalid(
                    "instance " + objects + " lacks columns that an earlier one has; send null for a missing value");
        }
    }

    private boolean takesListAsRow(String name) {
        TensorSpec spec = signature.input(name);
        List<Long> shape = spec == null ? null : spec.shape();
        return shape != null && shape.size() > 1 && !(shape.size() == 2 && shape.get(1) == 1);
    }

    private V1Values columnFor(String name) {
        if (!columns.containsKey(name)) {
            if (columns.size() == MAX_COLUMNS) {
                throw Refusal.invalid("the request has more than " + MAX_COLUMNS + " columns; send each row as a list");
            }
            lease.take(COLUMN_OVERHEAD_BYTES + name.length());
        }
        return columns.computeIfAbsent(name, fresh -> new V1Values("column " + Text.quote(fresh), lease));
    }

    private void addInputs() {
        if (unnamed != null) {
            List<TensorSpec> required =
                    signature.inputs().stream().filter(spec -> !spec.optional()).toList();
            if (required.size() > 1 && !signature.open()) {
                throw Refusal.invalid("the model has the inputs " + request.inputNames()
                        + ", so each instance must be an object with those keys");
            }
            addInput(required.size() == 1 ? required.get(0).name() : UNNAMED, unnamed);
        } else if (columns.isEmpty()) {
            throw Refusal.invalid("expected \"instances\" or \"inputs\", with at least one row");
        } else if (columns.keySet().stream().anyMatch(name -> signature.input(name) == null)) {
            request.setContentType(ContentTypes.DATA_FRAME);
        }
        columns.forEach(this::addInput);
    }

    private void addInput(String name, V1Values values) {
        TensorSpec spec = signature.input(name);
        DataType type = spec == null || (signature.open() && values.isText() != (spec.type() == DataType.BYTES))
                ? values.type()
                : spec.type();
        long[] shape = values.shape();
        if (spec != null && shape.length == 1 && !spec.admits(shape) && spec.admits(new long[] {shape[0], 1})) {
            shape = new long[] {shape[0], 1};
        }
        RequestInput input = request.input(name, type.name(), shape);
        if (type == DataType.BYTES && signature.open()) {
            input.setContentType("str");
        }
        values.moveTo(input);
    }
}
