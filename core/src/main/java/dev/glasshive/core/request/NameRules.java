package dev.glasshive.core.request;

import dev.glasshive.common.Text;

/** Checks the names that callers give to models, vmodels and frameworks, which become labels and parts of paths. */
public final class NameRules {
    private static final int LONGEST = 255;

    private NameRules() {}

    /** Checks a name that is only displayed. */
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

    /** Checks a name that is also part of a URL. */
    public static String checkCallable(String name, String whose) {
        if (name.startsWith(".") || name.contains("/")) {
            throw Refusal.invalid(Text.quote(name) + " cannot be a " + whose
                    + "'s name, which has no slash, and no dot at its start");
        }
        return checkPrintable(name, whose);
    }
}
