package dev.glasshive.testing;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Objects;

/**
 * Small files that XGBoost and LightGBM have saved, from {@code src/main/python/forests.py}. Each has four features. Those
 * with names call them age, monthly spend, city and plan. As categories, the cities are Oslo, Lima, Pune, Köln and Cairo,
 * and the plans are 5, 15 and so on to 395.
 */
public enum Forests {
    /** An XGBClassifier of two classes, without names. */
    XGBOOST_CLASSIFIER("json"),
    /** An XGBRegressor with names. */
    XGBOOST_REGRESSOR("ubj"),
    /** An XGBClassifier of three classes. */
    XGBOOST_MULTICLASS("ubj"),
    /** An XGBClassifier with names and categories. */
    XGBOOST_CATEGORIES("json"),
    /** A Booster that stopped early. */
    XGBOOST_EARLY_BOOSTER("json"),
    /** The names of its cities are cut wrongly. */
    XGBOOST_3_2_CATEGORIES("ubj"),
    XGBOOST_2_VECTORS("ubj"),
    /** Pruned, and with -1 for a missing value. */
    XGBOOST_1_DART("json"),
    XGBOOST_1_2_LABELS("json"),
    XGBOOST_1_2_LOGITRAW("json"),
    LIGHTGBM_BINARY("txt"),
    LIGHTGBM_MULTICLASS("txt"),
    /** A regression with names and categories. */
    LIGHTGBM_CATEGORIES("txt"),
    /** Has linear leaves, and an ordered category. */
    LIGHTGBM_LINEAR("txt");

    private final String suffix;

    Forests(String suffix) {
        this.suffix = suffix;
    }

    /** The name that it has in a model's folder. */
    public String fileName() {
        return "model." + suffix;
    }

    public byte[] bytes() {
        return read(suffix);
    }

    /** Makes the file's folder too. */
    public Path write(Path file) {
        try {
            Files.createDirectories(file.toAbsolutePath().getParent());
            return Files.write(file, bytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public LibraryAnswers answers() {
        return LibraryAnswers.parse(read("answers"));
    }

    private byte[] read(String ending) {
        String name = "forests/" + name().toLowerCase(Locale.ROOT).replace('_', '-') + "." + ending;
        try (InputStream in = Objects.requireNonNull(Forests.class.getResourceAsStream(name), name)) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
