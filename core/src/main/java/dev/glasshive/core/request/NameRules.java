package dev.glasshive.core.request;

import dev.glasshive.common.Text;

/** The names that callers give to models, vmodels and frameworks. They become labels and parts of paths. */
public final class NameRules {
    private static final int LONGEST = 255;

    private NameRules() {}

    /** For what is only shown. */
    public static String checkPrintable(String name, String whose) {
        if (name.isEmpty()
                || name.length() > LONGEST
                || name.equals("__other__")
                || name.contains("\uFFFD")
                || !Text.printable(name).equals(name)) {
            throw Refusal.invalid(Text.quote(name) + " cannot be a " + whose + "'s name, which has 1 to " + LONGEST
                    + " printable characters and is not __other__");
        }
        return name;
    }

    /** For what is called by a URL. */
    public static String checkCallable(String name, String whose) {
        if (name.startsWith(".") || name.contains("/")) {
            throw Refusal.invalid(Text.quote(name) + " cannot be a " + whose
                    + "'s name, which has no slash, and no dot at its start");
        }
        return checkPrintable(name, whose);
    }
}
