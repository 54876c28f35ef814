package dev.glasshive.core.config;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Failures;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;

/**
 * The keys of a settings file, or of one section. Values stay text until their reader sees them, so YAML never guesses
 * at a type. In a key, {@code -} and {@code _} are the same. Every error names the file and the line.
 */
public final class YamlMapping {
    private static final int MAX_BYTES = 64 * 1024;

    /** Text that is pasted from a web page has these where it shows spaces. One between letters is part of a name. */
    private static final Pattern NO_BREAK_SPACE =
            Pattern.compile("(?<!\\p{L})[\\u00A0\\u2007\\u202F]|[\\u00A0\\u2007\\u202F](?!\\p{L})");

    private final String fileName;
    private final Optional<Mark> start;
    private final Map<String, Node> values = new HashMap<>();

    private YamlMapping(String fileName, @Nullable Node root, List<String> knownKeys) {
        this.fileName = fileName;
        this.start = root == null ? Optional.empty() : root.getStartMark();
        if (root == null || isBlank(root)) {
            return;
        }
        if (!(root instanceof MappingNode mapping)) {
            throw error(root, "expected lines of the form `key: value`, with a space after the colon");
        }
        for (NodeTuple entry : mapping.getValue()) {
            String written = text(entry.getKeyNode(), "a key");
            if (written.contains(":")) {
                // The text after the colon is a value, which may be a secret.
                throw error(
                        entry.getKeyNode(),
                        "expected a space after the colon of " + Text.quote(written.split(":", -1)[0]));
            }
            String key = knownKeys.stream()
                    .filter(known -> known.replace('-', '_').equals(written.replace('-', '_')))
                    .findFirst()
                    .orElseThrow(() -> error(
                            entry.getKeyNode(),
                            "unknown key " + Text.quote(written) + "; the keys are " + String.join(", ", knownKeys)));
            if (values.put(key, entry.getValueNode()) != null) {
                throw error(entry.getKeyNode(), key + " is given twice");
            }
        }
    }

    /**
     * Reads {@code stem.yaml} or {@code stem.yml}; the mapping is empty if there is neither.
     *
     * @param base what messages give the file's path relative to
     */
    public static YamlMapping read(Path base, Path folder, String stem, List<String> knownKeys) {
        List<Path> files = candidates(folder, stem)
                .filter(file -> Files.exists(file, LinkOption.NOFOLLOW_LINKS))
                .toList();
        if (files.isEmpty()) {
            return new YamlMapping(stem, null, knownKeys);
        }
        String name = base.relativize(files.get(0)).toString();
        if (files.size() > 1) {
            throw new SettingsException(name + " and " + stem + ".yml both exist; keep one");
        }
        return new YamlMapping(name, compose(files.get(0), name, MAX_BYTES), knownKeys);
    }

    /** Reads a file whose keys are names of the user's choice, each with a section of its own. */
    public static Map<String, YamlMapping> readSections(Path file, int maxBytes, List<String> knownKeys) {
        String name = file.toString();
        if (!Files.exists(file)) {
            throw new SettingsException(name + " does not exist");
        }
        return new YamlMapping(name, null, knownKeys).sectionsOf(compose(file, name, maxBytes), "", knownKeys);
    }

    /** Whether the file's text contains the pattern, even if the file is not valid YAML. */
    static boolean mentions(Path folder, String stem, Pattern pattern) {
        return candidates(folder, stem).filter(Files::isRegularFile).anyMatch(file -> {
            try (InputStream in = Files.newInputStream(file)) {
                return pattern.matcher(new String(in.readNBytes(MAX_BYTES), StandardCharsets.ISO_8859_1))
                        .find();
            } catch (IOException e) {
                return false;
            }
        });
    }

    public <T> Optional<T> get(String key, Function<String, T> reader) {
        return Optional.ofNullable(values.get(key)).map(node -> readValue(key, node, text(node, key), reader));
    }

    /** The reader gets a list as it would get it from a flag, with commas between the items, and pairs as a=b. */
    public <T> Optional<T> getList(String key, Function<String, T> reader) {
        if (values.get(key) instanceof SequenceNode list) {
            String items = list.getValue().stream().map(item -> text(item, key)).collect(Collectors.joining(","));
            return Optional.of(readValue(key, list, items, reader));
        }
        if (values.get(key) instanceof MappingNode pairs) {
            String items = pairs.getValue().stream()
                    .map(pair -> text(pair.getKeyNode(), key) + "=" + text(pair.getValueNode(), key))
                    .collect(Collectors.joining(","));
            return Optional.of(readValue(key, pairs, items, reader));
        }
        return get(key, reader);
    }

    /** The reader gets each item of a list, or of a single value that has commas between its items. */
    public <T> Optional<List<T>> getItems(String key, Function<String, T> reader) {
        if (values.get(key) instanceof SequenceNode list) {
            return Optional.of(list.getValue().stream()
                    .map(item -> readValue(key, item, text(item, "an item of " + key), reader))
                    .toList());
        }
        return get(
                key,
                items -> Stream.of(items.split(",", -1))
                        .map(String::strip)
                        .map(reader)
                        .toList());
    }

    /** Returns an error about this mapping as a whole, at its first line. */
    public SettingsException error(String problem) {
        return new SettingsException(place(fileName, start) + problem);
    }

    /** Throws if the key is given. {@code why} continues a sentence that starts with the key. */
    void refuse(String key, String why) {
        Node node = values.get(key);
        if (node != null) {
            throw error(node, key + " " + why);
        }
    }

    boolean has(String key) {
        return values.containsKey(key);
    }

    /** Whether the key has a single value that is not empty, and so is no section. */
    boolean hasValue(String key) {
        return values.get(key) instanceof ScalarNode value && !isBlank(value);
    }

    YamlMapping section(String key, List<String> knownKeys) {
        return new YamlMapping(fileName, values.get(key), knownKeys);
    }

    /** Reads a list whose items are sections. */
    List<YamlMapping> listOfSections(String key, List<String> knownKeys) {
        Node node = requireNonNull(values.get(key));
        if (!(node instanceof SequenceNode list)) {
            throw error(node, key + ": expected a list, with lines such as `- {" + knownKeys.get(0) + ": ...}`");
        }
        return list.getValue().stream()
                .map(item -> new YamlMapping(fileName, item, knownKeys))
                .toList();
    }

    /** Reads a section whose keys and values are both names of the user's choice, in their order. */
    Map<String, String> pairs(String key) {
        Node node = values.get(key);
        Map<String, String> pairs = new LinkedHashMap<>();
        if (node instanceof MappingNode mapping) {
            for (NodeTuple entry : mapping.getValue()) {
                String name = text(entry.getKeyNode(), "a name");
                String value = text(entry.getValueNode(), Text.quote(name));
                if (value.isEmpty() || pairs.put(name, value) != null) {
                    throw error(
                            entry.getKeyNode(),
                            key + ": " + Text.quote(name)
                                    + (value.isEmpty()
                                            ? " has no value; is the space after its colon missing?"
                                            : " is given twice"));
                }
            }
        } else if (node != null && !isBlank(node)) {
            throw error(node, key + ": expected pairs such as {NAME: NAME}");
        }
        return pairs;
    }

    /** Reads a section whose keys are names of the user's choice, each with a section of its own. */
    Map<String, YamlMapping> sections(String key, List<String> knownKeys) {
        return sectionsOf(values.get(key), key + ": ", knownKeys);
    }

    private Map<String, YamlMapping> sectionsOf(@Nullable Node node, String subject, List<String> knownKeys) {
        Map<String, YamlMapping> sections = new HashMap<>();
        if (node instanceof MappingNode names) {
            for (NodeTuple entry : names.getValue()) {
                String name = text(entry.getKeyNode(), "a name");
                if (sections.put(name, new YamlMapping(fileName, entry.getValueNode(), knownKeys)) != null) {
                    throw error(entry.getKeyNode(), Text.quote(name) + " is given twice");
                }
            }
        } else if (node != null && !isBlank(node)) {
            throw error(node, subject + "expected lines of the form `NAME: {" + knownKeys.get(0) + ": ...}`");
        }
        return sections;
    }

    private <T> T readValue(String key, Node node, String text, Function<String, T> reader) {
        return Values.named(place(fileName, node.getStartMark()) + key, text, reader);
    }

    private String text(Node node, String subject) {
        if (node instanceof ScalarNode scalar) {
            return scalar.getValue().strip();
        }
        throw error(node, subject + " must be a single value, not a list or a section");
    }

    private SettingsException error(Node node, String problem) {
        return new SettingsException(place(fileName, node.getStartMark()) + problem);
    }

    private static Stream<Path> candidates(Path folder, String stem) {
        return Stream.of(".yaml", ".yml").map(ending -> folder.resolve(stem + ending));
    }

    private static boolean isBlank(Node node) {
        return node instanceof ScalarNode scalar && scalar.getValue().isEmpty();
    }

    private static String place(String fileName, Optional<Mark> mark) {
        return fileName + mark.map(at -> ", line " + (at.getLine() + 1)).orElse("") + ": ";
    }

    private static @Nullable Node compose(Path file, String name, int maxBytes) {
        try {
            if (!Files.isRegularFile(file) || Files.size(file) > maxBytes) {
                throw new SettingsException(name + " is not a file of at most " + Values.formatSize(maxBytes));
            }
            StringWriter text = new StringWriter();
            new YamlUnicodeReader(new ByteArrayInputStream(Files.readAllBytes(file))).transferTo(text);
            return new Compose(LoadSettings.builder().build())
                    .composeString(NO_BREAK_SPACE.matcher(text.toString()).replaceAll(" "))
                    .orElse(null);
        } catch (MarkedYamlEngineException e) {
            // YAML takes a star at the start of a value, as in a glob, for an alias.
            String problem = String.valueOf(e.getMessage()).matches("(?s).*(scanning an|undefined) alias.*")
                    ? e.getProblem() + "; a value that starts with * needs quotes"
                    : e.getProblem();
            throw new SettingsException(place(name, e.getProblemMark()) + "not valid YAML: " + problem, e);
        } catch (YamlEngineException e) {
            throw new SettingsException(name + " is not readable as YAML: " + e.getMessage(), e);
        } catch (CharacterCodingException e) {
            throw new SettingsException(name + " is not readable as YAML: save it as UTF-8", e);
        } catch (StackOverflowError e) {
            throw new SettingsException(name + " is nested too deeply", e);
        } catch (IOException e) {
            throw new SettingsException(name + " cannot be read: " + Failures.describe(e), e);
        }
    }
}
