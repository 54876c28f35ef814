package dev.glasshive.core.observe.history;

/**
 * Names one history: that of a model, of one of its versions, or of a vmodel.
 *
 * @param version the version's label, or empty for all versions together
 */
public record HistoryKey(String name, String version, boolean isVModel) {
    public static HistoryKey ofModel(String name) {
        return new HistoryKey(name, "", false);
    }

    public static HistoryKey ofVModel(String name) {
        return new HistoryKey(name, "", true);
    }

    public HistoryKey withoutVersion() {
        return new HistoryKey(name, "", isVModel);
    }
}
