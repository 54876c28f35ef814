package dev.glasshive.metrics;

/**
 * How the samples that the fixed families leave are shared out.
 *
 * @param labelSets the samples for announced, counting and lingering label sets together
 * @param incumbents the part of that which named sets may fill. The rest lets a set be promoted while the one that it
 * replaces still lingers
 */
record BudgetAllocation(int perTimestampFamily, long labelSets, long incumbents) {
    /** {@code labelSetSamples} are the samples of the largest label set. */
    static BudgetAllocation of(long spare, int timestampFamilies, int labelSetSamples) {
        long rest = Math.max(0, spare);
        int perFamily = timestampFamilies == 0
                ? 0
                : (int) Math.max(Math.min(1, rest / timestampFamilies), rest / 20 / timestampFamilies);
        long labelSets = timestampFamilies == 0 ? rest : Math.max(0, rest - Math.max(timestampFamilies, rest / 20));
        long share = rest * (timestampFamilies == 0 ? 85 : 80) / 100;
        // In a small budget the 15% for promotions is less than one label set, so the room for one is kept.
        long incumbents = Math.max(Math.min(labelSets, labelSetSamples), Math.min(share, labelSets - labelSetSamples));
        return new BudgetAllocation(perFamily, labelSets, incumbents);
    }
}
