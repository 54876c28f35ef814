package dev.glasshive.core.request;

import java.util.Map;

/**
 * The content types of MLServer that change how a request is read. Its others, {@code np}, {@code str} and
 * {@code datetime}, only choose a Python type for values that a model with a fixed signature takes as they are.
 */
public final class ContentTypes {
    /** The parameter of a request, or of an input, that holds its content type. */
    public static final String PARAMETER = "content_type";

    /** The request's inputs are the columns of a data frame. */
    public static final String DATA_FRAME = "pd";

    /** Each element of a BYTES input is a JSON value. A data frame's column of mixed objects is sent so. */
    static final String JSON = "pd_json";

    /** Each element of a BYTES input is base64 text. */
    static final String BASE64 = "base64";

    private ContentTypes() {}

    /** An empty content type counts as none. */
    static Map<String, Object> asParameters(String contentType) {
        return contentType.isEmpty() ? Map.of() : Map.of(PARAMETER, contentType);
    }

    /** Returns the content type among the parameters, or an empty string. */
    static String among(Map<String, Object> parameters) {
        return parameters.get(PARAMETER) instanceof String value ? value : "";
    }
}
