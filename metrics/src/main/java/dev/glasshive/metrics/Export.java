package dev.glasshive.metrics;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * A family that is made from a column at each snapshot.
 *
 * @param omittedLabel the index of a label that this family never carries, or {@link #ALL_LABELS}
 */
record Export(String name, String help, Column column, List<Integer> variants, Rows rows, int omittedLabel) {
    static final int ALL_LABELS = -1;

    /** Which rows give series. */
    enum Rows {
        EACH_LABEL_SET,
        /** The label sets with the largest values above 0. */
        MOST_RECENT,
        /** All entities, open and closed, as one. */
        TOTAL,
        /** The family is recorded and can rank its entities, but is in no snapshot. */
        NONE
    }

    Export withoutRows() {
        return new Export(name, help, column, variants, Rows.NONE, omittedLabel);
    }

    boolean covers(Object key) {
        return covers(key, omittedLabel);
    }

    static boolean covers(Object key, int omittedLabel) {
        return omittedLabel == ALL_LABELS || LabelValues.isEmpty(key, omittedLabel);
    }

    boolean accumulates() {
        return column.type != Family.Type.GAUGE;
    }

    /** The samples that one row gives. */
    int samples() {
        return variants.size() * column.samplesPerSeries();
    }

    Family family(List<Reading> readings) {
        List<Series> series = new ArrayList<>(readings.size() * variants.size());
        for (Reading reading : readings) {
            for (int i = 0; i < variants.size(); i++) {
                series.add(column.series(reading, variants.get(i)));
            }
        }
        return new Family(name, help, column.type, column.bounds(), Collections.unmodifiableList(series));
    }
}
