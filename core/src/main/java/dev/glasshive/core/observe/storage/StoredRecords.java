package dev.glasshive.core.observe.storage;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.observe.history.MarkLog;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.incident.IncidentLog;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Mirrors the incidents, the marks and the trend in the file. They are few enough to stay in memory whole, so they are read
 * only once. Not thread-safe.
 */
public final class StoredRecords {
    private final IncidentLog incidents;
    private final MarkLog marks;
    private final ServerTrend trend;

    /** The records in the file, with their ids. */
    private final Map<Record, Long> saved = new HashMap<>();

    private boolean restored;

    public StoredRecords(IncidentLog incidents, MarkLog marks, ServerTrend trend) {
        this.incidents = incidents;
        this.marks = marks;
        this.trend = trend;
    }

    /** Reads a file that has just been opened. The first time, its records are those of earlier runs, and are restored. */
    void read(HistoryFile file, Consumer<IOException> onDamage) throws SQLException {
        saved.clear();
        List<Record> records = new ArrayList<>();
        for (Map.Entry<Long, byte[]> stored : file.records().entrySet()) {
            try {
                Record record = RecordCodec.decode(stored.getValue());
                saved.put(record, stored.getKey());
                records.add(record);
            } catch (IOException e) {
                onDamage.accept(e);
                file.removeRecord(stored.getKey());
            }
        }
        if (!restored) {
            restored = true;
            incidents.restore(only(Incident.class, records));
            marks.restore(only(Mark.class, records));
            only(ServerTrend.Step.class, records).forEach(trend::restore);
        }
    }

    /** Writes what has changed. An ongoing incident is written as if it ended now, which is all that a later run can know. */
    void write(HistoryFile file, Instant now) throws IOException, SQLException {
        Instant oldest = now.minus(HistoryBudget.LONGEST_WINDOW);
        Set<Record> wanted = new LinkedHashSet<>(trend.steps());
        marks.all().stream().filter(mark -> mark.time().isAfter(oldest)).forEach(wanted::add);
        incidents
                .since(oldest)
                .forEach(incident -> wanted.add(incident.isOngoing() ? incident.endedAt(now) : incident));
        for (Record record : List.copyOf(saved.keySet())) {
            if (!wanted.contains(record)) {
                file.removeRecord(requireNonNull(saved.remove(record)));
            }
        }
        for (Record record : wanted) {
            if (!saved.containsKey(record)) {
                saved.put(record, file.addRecord(RecordCodec.encode(record)));
            }
        }
    }

    private static <T> List<T> only(Class<T> type, List<Record> records) {
        return records.stream().filter(type::isInstance).map(type::cast).toList();
    }
}
