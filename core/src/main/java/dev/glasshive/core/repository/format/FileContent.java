package dev.glasshive.core.repository.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glasshive.core.repository.source.RepositorySource;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** What a file holds, judged by its first bytes. Whether the rest is sound shows when it loads. */
enum FileContent {
    /**
     * XGBoost's JSON in any order of its keys, its UBJSON, or LightGBM's text. The JSON of XGBoost's {@code save_config}
     * also starts with {@code learner}, but goes on with {@code generic_param}.
     */
    FOREST("\\{\\s*(\"version\"\\s*:\\s*\\[[\\d\\s,]*]\\s*,\\s*)?\"learner\"\\s*:\\s*\\{\\s*\"(attributes|feature_names"
            + "|feature_types|gradient_booster|learner_model_param|objective)\"\\s*:\\s*[\\[{]"
            + "|\\{[LlIiU]\\x00*\\x07(learner\\{|version\\[[\\x00-\\xFF]{0,48}learner\\{)"
            + "|tree\\s+(version|num_class)="),
    /** The output of either library's {@code dump_model}, which the library itself cannot load. */
    FOREST_DUMP("\\[\\s*\\{\\s*\"nodeid\"|booster\\[0]:|\\{\\s*\"name\"\\s*:\\s*\"tree\"\\s*,\\s*\"version\""),
    /** The format that XGBoost dropped in 3.1. */
    OLD_XGBOOST("binf"),
    PICKLE("\\x80[\\x02-\\x05]"),
    OTHER(""),
    UNREADABLE("");

    private final Pattern start;

    FileContent(String start) {
        this.start = Pattern.compile("(\\xEF\\xBB\\xBF)?\\s*(" + start + ")");
    }

    static FileContent of(RepositorySource source, Path path) {
        Path file = source.fetchHead(path);
        // Opening a named pipe would block the scan.
        if (!Files.isRegularFile(file)) {
            return OTHER;
        }
        try (InputStream in = Files.newInputStream(file)) {
            String head = new String(in.readNBytes(RepositorySource.HEAD_BYTES), ISO_8859_1);
            for (FileContent content : values()) {
                if (content.start.matcher(head).lookingAt()) {
                    return content;
                }
            }
            return OTHER;
        } catch (IOException e) {
            return UNREADABLE;
        }
    }
}
