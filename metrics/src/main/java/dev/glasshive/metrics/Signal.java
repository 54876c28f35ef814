package dev.glasshive.metrics;

import java.util.List;

/**
 * A quantity by which entities are ranked for names: a number of events or, unless {@code sumCell} is {@link #NO_SUM},
 * the sum of their values.
 */
record Signal(List<Integer> eventCells, int sumCell) {
    static final int NO_SUM = -1;

    static Signal ofEvents(Column column, List<Integer> variants) {
        return new Signal(variants.stream().flatMap(column::eventCells).toList(), NO_SUM);
    }

    static Signal ofSum(Column column) {
        return new Signal(column.eventCells(0).toList(), column.valueCell(0));
    }

    double events(double[] row) {
        double events = 0;
        for (int i = 0; i < eventCells.size(); i++) {
            events += row[eventCells.get(i)];
        }
        return events;
    }
}
