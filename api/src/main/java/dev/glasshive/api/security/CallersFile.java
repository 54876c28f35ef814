package dev.glasshive.api.security;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.YamlMapping;
import dev.glasshive.core.request.NameRules;
import dev.glasshive.core.request.Refusal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Reads the file of {@code --callers}. No message shows a key's hash. */
final class CallersFile {
    /** This is the most that a Kubernetes secret holds, and enough for about 8,000 callers. */
    private static final int MAX_BYTES = 1 << 20;

    private static final List<String> KEYS = List.of("key_sha256", "models", "max_rate");
    private static final Pattern SHA_256 = Pattern.compile("\\p{XDigit}{64}");
    private static final Pattern LIKE_A_HASH = Pattern.compile("\\p{XDigit}{32,}");

    private CallersFile() {}

    /** One caller, whose hashes are in lower case. */
    record Entry(String name, List<String> keyHashes, ModelGlobs models, Optional<Double> maxRate) {}

    /** @throws SettingsException if the file cannot be read, or has a mistake */
    static List<Entry> read(Path file) {
        try {
            // A program that rewrites a file empties it first, and may fail before it writes anything.
            if (file.toFile().isFile() && file.toFile().length() == 0) {
                throw new SettingsException(file + " is empty; to admit no caller, write {} in it");
            }
            List<Entry> entries = new ArrayList<>();
            new TreeMap<>(YamlMapping.readSections(file, MAX_BYTES, KEYS))
                    .forEach((name, section) -> entries.add(entryOf(name, section)));
            checkKeysDiffer(file, entries);
            return entries;
        } catch (SettingsException e) {
            // A hash in the wrong place is quoted like any other mistake, and the cause holds the line's text.
            throw new SettingsException("--callers: "
                    + LIKE_A_HASH.matcher(String.valueOf(e.getMessage())).replaceAll("..."));
        }
    }

    private static Entry entryOf(String name, YamlMapping section) {
        try {
            NameRules.checkPrintable(name, "caller");
        } catch (Refusal refusal) {
            throw section.error(refusal.getMessage());
        }
        String caller = "the caller " + Text.quote(name);
        List<String> hashes = section.getItems("key_sha256", CallersFile::hash)
                .filter(given -> !given.isEmpty())
                .orElseThrow(() -> section.error(caller + " has no key_sha256"));
        List<String> globs = section.getItems("models", ModelGlobs::check)
                .orElseThrow(() -> section.error(caller + " has no models; for all of them, write models: [\"*\"]"));
        return new Entry(name, hashes, new ModelGlobs(globs), section.get("max_rate", Values::rate));
    }

    /** The text is not quoted, since it may be the key itself. */
    private static String hash(String text) {
        if (!SHA_256.matcher(text).matches()) {
            throw new SettingsException("expected the 64 hexadecimal digits that `printf %s KEY | sha256sum` prints,"
                    + " and nothing else; found " + text.length() + " characters");
        }
        return text.toLowerCase(Locale.ROOT);
    }

    private static void checkKeysDiffer(Path file, List<Entry> entries) {
        Map<String, String> owners = new HashMap<>();
        for (Entry entry : entries) {
            for (String hash : entry.keyHashes()) {
                String other = owners.put(hash, entry.name());
                if (other != null && !other.equals(entry.name())) {
                    throw new SettingsException(file + ": the callers " + Text.quote(other) + " and "
                            + Text.quote(entry.name()) + " have the same key_sha256");
                }
            }
        }
    }
}
