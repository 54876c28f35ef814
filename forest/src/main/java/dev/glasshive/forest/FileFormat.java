package dev.glasshive.forest;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** The formats of the training libraries, and ONNX, which are told apart by their first bytes. */
enum FileFormat {
    XGBOOST_JSON("\\{\\s*\"(learner\"|version\"\\s*:\\s*\\[[\\d\\s,]*]\\s*,\\s*\"learner\")", 0.15),
    XGBOOST_UBJSON("\\{[LlIiU]\\x00{0,7}\\x07(learner|version)", 0.25),
    LIGHTGBM("tree[ \\t\\r]*\\n", 0.3),
    /** Its size in memory comes from its reader. */
    ONNX("\\x08", 0);

    private static final int HEAD_BYTES = 512;
    private static final String SAVE = "save the model with save_model, as JSON or UBJSON (XGBoost) or text (LightGBM)";

    private final Pattern start;

    /** A loaded forest's bytes for each byte of its file. Models of 20 to 500 trees have three quarters to five sixths of this. */
    private final double memoryRatio;

    FileFormat(String start, double memoryRatio) {
        this.start = startingWith(start);
        this.memoryRatio = memoryRatio;
    }

    /** A file that people take for a model, and what to tell them. */
    private record Mistake(String start, String message) {}

    /** Refuses a file of none of these formats, and says what it is instead. */
    static FileFormat of(Path file) throws IOException, ModelException {
        String head;
        try (InputStream in = Files.newInputStream(file)) {
            head = new String(in.readNBytes(HEAD_BYTES), ISO_8859_1);
        }
        for (FileFormat format : values()) {
            if (format.start.matcher(head).lookingAt()) {
                return format;
            }
        }
        throw new ModelException(mistakes().stream()
                .filter(mistake -> startingWith(mistake.start).matcher(head).lookingAt())
                .map(Mistake::message)
                .findFirst()
                .orElse("it is neither an XGBoost nor a LightGBM model; " + SAVE));
    }

    long memoryBytes(long fileBytes) {
        return 1 + (long) ((double) fileBytes * memoryRatio);
    }

    private static List<Mistake> mistakes() {
        return List.of(
                new Mistake("\\z", "the file is empty"),
                new Mistake(
                        "version https://git-lfs", "it is a Git LFS pointer; run 'git lfs pull' to fetch the model"),
                new Mistake("\\x80[\\x02-\\x05]", "it is a Python pickle; load it in Python and " + SAVE),
                new Mistake(
                        "\\x1f\\x8b|PK\\x03\\x04|x[\\x01\\x5e\\x9c\\xda]|BZh|\\xfd7zXZ|\\x28\\xb5\\x2f\\xfd",
                        "it is compressed; unpack it, or if joblib wrote it, load it in Python and " + SAVE),
                new Mistake("\\xff\\xfe|\\xfe\\xff", "it is text in UTF-16; save it as UTF-8"),
                new Mistake(
                        "binf|bs64|CONFIG-offset:|.{100,300}\\x00{7}(gbtree|gblinear|dart)",
                        "it is in XGBoost's old binary format; load it with XGBoost 3.0 or older, and call"
                                + " save_model('model.json')"),
                new Mistake(
                        "booster\\[\\d|0:(\\[|leaf)|\\[\\s*\"?\\s*\\{\\s*\\\\?\"(nodeid|bias)"
                                + "|\\{\\s*\"name\"\\s*:\\s*\"tree\"",
                        "it is from dump_model, which is for people to read; " + SAVE),
                new Mistake(
                        "\\{(\\s*\"|L\\x00{7}\\x06)Config",
                        "it is a snapshot of a Booster's memory; load it and " + SAVE));
    }

    /** Text may have a byte order mark and blank lines first. */
    private static Pattern startingWith(String start) {
        return Pattern.compile("(?:\\xef\\xbb\\xbf)?\\s*(?:" + start + ")", Pattern.DOTALL);
    }
}
