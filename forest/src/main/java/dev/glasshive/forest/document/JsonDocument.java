package dev.glasshive.forest.document;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses JSON, with the bare NaN and Infinity that XGBoost and Python write, into the values of {@link Fields}. */
public final class JsonDocument {
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(Fields.MAX_DEPTH)
                    .maxNameLength(1024)
                    .maxStringLength(ForestBuilder.MAX_VALUES)
                    .build())
            .build();

    private final JsonParser parser;
    private final Set<String> skipped;
    private final HeapBudget budget;
    private final NumberList numbers;
    /** Null for JSON from a string. */
    private final @Nullable BracketedInput file;

    private JsonDocument(JsonParser parser, Set<String> skipped, HeapBudget budget, @Nullable BracketedInput file) {
        this.parser = parser;
        this.skipped = skipped;
        this.budget = budget;
        this.numbers = new NumberList(budget);
        this.file = file;
    }

    /** Packs arrays of numbers and booleans, and leaves out the fields with the skipped names. */
    public static Object parse(InputStream in, Set<String> skipped, HeapBudget budget)
            throws IOException, ModelException {
        BracketedInput file = new BracketedInput(in);
        try (JsonParser parser = FACTORY.createParser(file)) {
            return new JsonDocument(parser, skipped, budget, file).document("its JSON");
        }
    }

    /** Parses JSON that a file holds as a string under this name. Every array becomes a list. */
    public static Object parse(String text, String name, HeapBudget budget) throws IOException, ModelException {
        try (JsonParser parser = FACTORY.createParser(text)) {
            return new JsonDocument(parser, Set.of(), budget, null).document("the JSON of " + Quote.of(name));
        }
    }

    private Object document(String subject) throws IOException, ModelException {
        try {
            if (parser.nextToken() == null) {
                throw new ModelException(subject + " is cut short");
            }
            Object value = value("");
            if (parser.nextToken() != null) {
                throw new ModelException(subject + " goes on after its end");
            }
            return value;
        } catch (JsonEOFException e) {
            throw new ModelException(subject + " is cut short", e);
        } catch (JsonProcessingException e) {
            String path = parser.getParsingContext().pathAsPointer().toString();
            throw new ModelException(
                    subject + " is damaged or cut short at " + Quote.of(path) + ": " + Quote.of(e.getOriginalMessage()),
                    e);
        }
    }

    private Object value(String name) throws IOException, ModelException {
        budget.take(HeapBudget.OBJECT_BYTES);
        return switch (parser.currentToken()) {
            case START_OBJECT -> object(name);
            case START_ARRAY -> array(name);
            case VALUE_STRING -> {
                budget.take(2L * parser.getTextLength());
                yield parser.getText();
            }
            case VALUE_NUMBER_INT -> parser.getLongValue();
            case VALUE_NUMBER_FLOAT -> parser.getDoubleValue();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> Fields.NULL;
        };
    }

    private Fields object(String name) throws IOException, ModelException {
        budget.take(HeapBudget.OBJECT_BYTES);
        Fields fields = new Fields(name);
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
            parser.nextToken();
            budget.take(key.length());
            if (file != null && skipped.contains(key)) {
                if (parser.isExpectedStartArrayToken()) {
                    file.dropNumbers();
                }
                parser.skipChildren();
            } else {
                fields.put(key, value(key));
            }
        }
        return fields;
    }

    private Object array(String name) throws IOException, ModelException {
        boolean begun = file != null && file.takeIntegers(numbers);
        JsonToken token = parser.nextToken();
        if (begun || (file != null && (token.isNumeric() || token.isBoolean()))) {
            return packed(name);
        }
        List<Object> items = new ArrayList<>();
        for (; token != JsonToken.END_ARRAY; token = parser.nextToken()) {
            items.add(value(name));
        }
        return items;
    }

    private Object packed(String name) throws IOException, ModelException {
        for (JsonToken token = parser.currentToken(); token != JsonToken.END_ARRAY; token = parser.nextToken()) {
            if (token == JsonToken.VALUE_NUMBER_INT) {
                numbers.addWhole(parser.getLongValue());
            } else if (token == JsonToken.VALUE_NUMBER_FLOAT) {
                // Straight from the digits, as XGBoost does. By way of a double they would be rounded twice.
                numbers.addFloat(parser.getFloatValue());
            } else if (token.isBoolean()) {
                numbers.addWhole(token == JsonToken.VALUE_TRUE ? 1 : 0);
            } else {
                throw new ModelException(
                        "the field " + Quote.of(name) + " has " + Quote.of(parser.getText()) + " among its numbers");
            }
        }
        return numbers.finish();
    }
}
