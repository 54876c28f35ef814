package dev.glasshive.core.observe.history;

/**
 * One history's figures for one period. A model with one version needs only one rollup, which is both the version's and
 * the total.
 *
 * @param key its version is empty if the figures are not one version's
 * @param inTotal whether the figures count in the model's total
 */
public record Rollup(HistoryKey key, boolean inTotal, PackedStats stats) {}
