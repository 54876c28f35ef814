package dev.glasshive.forest.document;

/** Makes text from a file safe to show in a message. */
public final class Quote {
    private static final int LONGEST = 100;

    private Quote() {}

    /** Returns the text in quotes, cut to a readable length, with a question mark for each control character. */
    public static String of(String text) {
        String shown = text.length() > LONGEST ? text.substring(0, LONGEST) + "..." : text;
        return "'" + shown.replaceAll("[\\p{C}\\p{Zl}\\p{Zp}]", "?") + "'";
    }
}
