package dev.glasshive.core.request;

/**
 * The content types of MLServer that change how a request is read. Its others, {@code np}, {@code str} and
 * {@code datetime}, only choose a Python type for values that a model here takes as they are.
 */
public final class ContentTypes {
    /** The parameter of a request, or of an input, that holds its content type. */
    public static final String PARAMETER = "content_type";

    /** The request's inputs are the columns of a data frame. */
    static final String DATA_FRAME = "pd";

    /** Each element of a BYTES input is a JSON value. A data frame's column of mixed objects is sent so. */
    static final String JSON = "pd_json";

    /** Each element of a BYTES input is base64 text. */
    static final String BASE64 = "base64";

    private ContentTypes() {}
}
