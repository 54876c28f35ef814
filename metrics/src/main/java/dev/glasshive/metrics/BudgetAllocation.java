package dev.glasshive.metrics;

/**
 * How the samples that the fixed families leave are shared out.
 *
 * @param labelSets for announced, counting and lingering label sets together
 * @param incumbents the part of that which named ones may fill; the rest lets a promotion go ahead of a lingering
 */
record BudgetAllocation(int perTimestampFamily, long labelSets, long incumbents) {
    /** {@code labelSetSamples} is what the dearest label set costs. */
    static BudgetAllocation of(long spare, int timestampFamilies, int labelSetSamples) {
        long rest = Math.max(0, spare);
        int perFamily = timestampFamilies == 0
                ? 0
                : (int) Math.max(Math.min(1, rest / timestampFamilies), rest / 20 / timestampFamilies);
        long labelSets = timestampFamilies == 0 ? rest : Math.max(0, rest - Math.max(timestampFamilies, rest / 20));
        long share = rest * (timestampFamilies == 0 ? 85 : 80) / 100;
        // In a small budget 15% is less than one label set, and would let nobody in.
        long incumbents = Math.max(Math.min(labelSets, labelSetSamples), Math.min(share, labelSets - labelSetSamples));
        return new BudgetAllocation(perFamily, labelSets, incumbents);
    }
}
