package dev.glasshive.inference;

/**
 * A parameter's value that is a list, an object, or an integer too large for a long. The server only passes such a value
 * on, so it stays text.
 *
 * @param text one JSON value, in which NaN and the infinities may stand bare
 */
public record JsonValue(String text) {
    @Override
    public String toString() {
        return text;
    }
}
