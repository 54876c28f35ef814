package dev.glasshive.forest.lightgbm;

import dev.glasshive.inference.Column;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the columns to which the lists of {@code pandas_categorical} belong, which the file does not say. There is one
 * list for each column that had pandas's type category, in order. Usually those are the categorical features. But an
 * ordered category is trained as a number, and a column of integers may be declared categorical. So the lists are matched
 * with the values that each feature had in training, and a match counts only if it is the only one.
 */
final class PandasCategories {
    /** The most pairs of feature and list that are tried. */
    private static final long MAX_PAIRS = 1 << 20;

    private static final String UNMATCHED =
            "LightGBM does not save which columns the lists in pandas_categorical belong"
                    + " to; to send columns, train the model with the columns of type category, and no others, as categorical_feature";

    private static final Match SEVERAL = new Match(-1, null);

    /** The feature of one list, and the match of the lists before it. */
    private record Match(int feature, @Nullable Match earlier) {}

    private PandasCategories() {}

    /**
     * If there is no match, or more than one, the columns that may have a list get unknown categories.
     *
     * @param infos each feature's entry in {@code feature_infos}
     * @param declared the features that the parameter {@code categorical_feature} names
     */
    static List<Column> columns(String[] names, String[] infos, BitSet declared, List<List<?>> lists) {
        BitSet categorical = (BitSet) declared.clone();
        for (int i = 0; i < infos.length; i++) {
            if (!infos[i].equals("none")) {
                categorical.set(i, !infos[i].startsWith("["));
            }
        }
        Match match = match(infos, categorical, lists);
        boolean matched = match != null && match.feature >= 0;
        BitSet unknown = matched ? new BitSet() : candidates(infos, categorical, lists);
        List<Column> columns = new ArrayList<>();
        for (int i = 0; i < names.length; i++) {
            columns.add(new Column(names[i], List.of(), unknown.get(i) ? UNMATCHED : ""));
        }
        for (int list = lists.size() - 1; matched && list >= 0 && match != null; list--, match = match.earlier) {
            columns.set(match.feature, new Column(names[match.feature], lists.get(list)));
        }
        return columns;
    }

    /** The features to which a list may belong. There is at least one, so that no list is ignored. */
    private static BitSet candidates(String[] infos, BitSet categorical, List<List<?>> lists) {
        int longest = lists.stream().mapToInt(List::size).max().orElse(0);
        boolean someAreOrdered = categorical.cardinality() < lists.size();
        BitSet candidates = new BitSet();
        for (int i = 0; i < infos.length; i++) {
            candidates.set(i, (someAreOrdered || categorical.get(i)) && highestCode(infos[i]) < longest);
        }
        if (candidates.isEmpty()) {
            candidates.set(0, infos.length);
        }
        return candidates;
    }

    private static @Nullable Match match(String[] infos, BitSet categorical, List<List<?>> lists) {
        int surplus = categorical.cardinality() - lists.size();
        // Entry n is the way in which the first n lists fit the features so far, or null if they do not.
        @Nullable Match[] matches = new Match[lists.size() + 1];
        matches[0] = new Match(0, null);
        if (surplus != 0 && (long) infos.length * lists.size() > MAX_PAIRS) {
            return null;
        }
        for (int feature = 0, seen = 0; feature < infos.length; feature++) {
            boolean needsList = surplus <= 0 && categorical.get(feature);
            if (surplus >= 0 && !categorical.get(feature)) {
                continue;
            }
            double highest = highestCode(infos[feature]);
            seen++;
            for (int n = Math.min(seen, lists.size()); n >= (surplus == 0 ? seen : 0); n--) {
                Match before = n > 0 && highest < lists.get(n - 1).size() ? matches[n - 1] : null;
                Match without = needsList ? null : matches[n];
                if (before == null) {
                    matches[n] = without;
                } else {
                    matches[n] = without != null || before.feature < 0 ? SEVERAL : new Match(feature, before);
                }
            }
        }
        return matches[lists.size()];
    }

    /** An entry is {@code none}, {@code [least:most]} or codes with colons between. Infinite if it is not of codes. */
    private static double highestCode(String info) {
        if (info.equals("none")) {
            return -1;
        }
        boolean range = info.startsWith("[") && info.endsWith("]");
        double highest = -1;
        for (int from = range ? 1 : 0, end = info.length() - from; from < end; ) {
            int colon = info.indexOf(':', from);
            int to = colon < 0 ? end : colon;
            try {
                int code = Integer.parseInt(info, from, to, 10);
                highest = range && code < 0 ? Double.POSITIVE_INFINITY : Math.max(highest, code);
            } catch (NumberFormatException e) {
                return Double.POSITIVE_INFINITY;
            }
            from = to + 1;
        }
        return highest;
    }
}
