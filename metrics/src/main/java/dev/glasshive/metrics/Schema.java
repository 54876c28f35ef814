package dev.glasshive.metrics;

import dev.glasshive.metrics.Export.Rows;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What has been declared for one kind: its labels, cells, families and signals. Changed under both of the kind's locks, and read under either. */
final class Schema {
    final List<String> labelNames;
    final CellLayout layout = new CellLayout();
    final List<Export> exports = new ArrayList<>();
    final List<Signal> signals = new ArrayList<>();
    final Thresholds thresholds = new Thresholds();
    final List<Reserve> reserves = new ArrayList<>();
    Predicate<String> shownFamilies = name -> true;
    private List<String> shownLabels;

    /** Samples that an exporter derives for each label set, which are in no family of ours. */
    record Reserve(int samples, int omittedLabel) {}

    Schema(List<String> labelNames) {
        this.labelNames = labelNames;
        this.shownLabels = labelNames;
    }

    void add(Export export) {
        boolean hidden = export.rows() == Rows.EACH_LABEL_SET && !shownFamilies.test(export.name());
        exports.add(hidden ? export.withoutRows() : export);
    }

    void show(List<String> labels) {
        labels.forEach(this::indexOf);
        shownLabels = labels;
    }

    int indexOf(String label) {
        if (!labelNames.contains(label)) {
            throw new IllegalArgumentException("'" + label + "' is not one of the labels " + labelNames);
        }
        return labelNames.indexOf(label);
    }

    boolean showsAnyLabel() {
        return !shownLabels.isEmpty();
    }

    /** The key of the label set onto which an entity is projected: its own, if no value is dropped. */
    Object project(Object key, Exposure exposure) {
        List<String> shown = exposure.labels == null ? shownLabels : exposure.labels;
        shown.forEach(this::indexOf);
        String[] values = LabelValues.of(key).toArray(String[]::new);
        boolean dropped = false;
        for (int i = 0; i < values.length; i++) {
            if (!values[i].isEmpty() && !shown.contains(labelNames.get(i))) {
                values[i] = "";
                dropped = true;
            }
        }
        return dropped ? LabelValues.keyOf(values) : key;
    }

    /**
     * If the kind shows no label, the remainder has none either, so a set without labels cannot have its own series.
     */
    boolean canName(Object key) {
        return showsAnyLabel() || LabelValues.of(key).stream().anyMatch(value -> !value.isEmpty());
    }

    Labels labelsOf(Object key) {
        return new Labels(labelNames, LabelValues.of(key));
    }

    Labels remainderLabels(Export export) {
        List<String> carried = new ArrayList<>(labelNames);
        if (export.omittedLabel() != Export.ALL_LABELS) {
            carried.remove(export.omittedLabel());
        }
        List<String> names = carried.stream().filter(shownLabels::contains).toList();
        if (names.isEmpty() && showsAnyLabel()) {
            // The remainder needs one label, or it could not be told from a named set whose labels are all empty.
            names = carried.subList(0, 1);
        }
        return new Labels(names, Collections.nCopies(names.size(), Names.OTHER));
    }

    /** The samples that this label set has when it is named. */
    int samplesOf(Object key) {
        int samples = 0;
        for (Export export : exports) {
            samples += export.rows() == Rows.EACH_LABEL_SET && export.covers(key) ? export.samples() : 0;
        }
        for (Reserve reserve : reserves) {
            samples += Export.covers(key, reserve.omittedLabel) ? reserve.samples : 0;
        }
        return samples;
    }

    /** The samples of one row in every family of this sort. */
    int samples(Rows rows) {
        int reserved = rows == Rows.EACH_LABEL_SET
                ? reserves.stream().mapToInt(Reserve::samples).sum()
                : 0;
        return reserved
                + exports.stream()
                        .filter(export -> export.rows() == rows)
                        .mapToInt(Export::samples)
                        .sum();
    }

    Stream<Column> columns() {
        return exports.stream().filter(export -> export.rows() != Rows.TOTAL).map(Export::column);
    }

    /** The declared signals, or else the events of the first counter or histogram. */
    List<Signal> rankingSignals() {
        return signals.isEmpty()
                ? exports.stream()
                        .filter(Export::accumulates)
                        .limit(1)
                        .map(export -> Signal.ofEvents(export.column(), export.variants()))
                        .toList()
                : signals;
    }
}
