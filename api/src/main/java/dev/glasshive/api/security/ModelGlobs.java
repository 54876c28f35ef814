package dev.glasshive.api.security;

import dev.glasshive.common.Values;
import java.text.Normalizer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Matches the names of models against globs, in which {@code *} stands for any text and {@code ?} for one character.
 * Like the catalog, it takes the composed and the decomposed form of a letter as the same.
 */
final class ModelGlobs implements Predicate<String> {
    /** No model has so long a name. The bound keeps a request from choosing how long a match takes. */
    private static final int MAX_LENGTH = 1024;

    private final Set<String> names = new HashSet<>();
    private final Pattern wildcards;

    ModelGlobs(List<String> globs) {
        StringJoiner alternatives = new StringJoiner("|").setEmptyValue("(?!)");
        for (String glob : globs) {
            if (glob.contains("*") || glob.contains("?")) {
                alternatives.add(regexOf(composed(glob)));
            } else {
                names.add(composed(glob));
            }
        }
        wildcards = Pattern.compile(alternatives.toString(), Pattern.DOTALL);
    }

    /** Refuses the brackets and braces of other kinds of glob, which would otherwise match nothing without a word. */
    static String check(String glob) {
        if (glob.isEmpty() || glob.length() > MAX_LENGTH || glob.contains("[") || glob.contains("{")) {
            throw Values.expected("a model's name, with * for any text and ? for one character, and no [ or {", glob);
        }
        return glob;
    }

    @Override
    public boolean test(String model) {
        if (model.length() > MAX_LENGTH) {
            return false;
        }
        String name = composed(model);
        return names.contains(name) || wildcards.matcher(name).matches();
    }

    private static String composed(String text) {
        return Normalizer.normalize(text, Normalizer.Form.NFC);
    }

    /** A part between two stars takes its first match for good, so that many stars cause no backtracking. */
    private static String regexOf(String glob) {
        String[] parts = glob.split("\\*", -1);
        StringBuilder regex = new StringBuilder();
        for (int i = 0; i < parts.length; i++) {
            StringJoiner part = new StringJoiner(".");
            for (String literal : parts[i].split("\\?", -1)) {
                part.add(Pattern.quote(literal));
            }
            regex.append(i == 0 ? part.toString() : i == parts.length - 1 ? ".*" + part : "(?>.*?" + part + ")");
        }
        return regex.toString();
    }
}
