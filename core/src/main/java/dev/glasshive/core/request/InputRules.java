package dev.glasshive.core.request;

/** How freely a model takes requests that do not have its own names, datatypes and shapes. */
public enum InputRules {
    /** They are refused. */
    STRICT,

    /** They are converted. */
    CONVERT,

    /** They are converted, and one without a content type counts as a data frame. */
    CONVERT_DATA_FRAMES,

    /** For an open signature: an input also tells how its JSON held the data, as a class written for MLServer needs. */
    KEEP_JSON_FORM
}
