package dev.glasshive.core.observe.storage;

import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.PackedStats;
import dev.glasshive.core.observe.history.Rollup;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Adds, merges and reads the rollups in an open file. It works on one shard at a time, which bounds its memory.
 *
 * @param run the number that marks this process's periods
 * @param onDamage is told of each value that fails its checksum, and is passed over
 */
record StoredRollups(HistoryFile file, long run, Consumer<IOException> onDamage) {
    List<Period> periods() throws SQLException {
        return file.periods(run);
    }

    void add(long firstMillis, long lastMillis, List<Rollup> rollups) throws IOException, SQLException {
        if (rollups.isEmpty()) {
            return;
        }
        long period = file.addPeriod(firstMillis, lastMillis, run);
        Map<Integer, List<Rollup>> byShard = rollups.stream()
                .collect(Collectors.groupingBy(
                        rollup -> RollupCodec.shardOf(rollup.key().name())));
        for (Map.Entry<Integer, List<Rollup>> shard : byShard.entrySet()) {
            file.addRollups(period, shard.getKey(), RollupCodec.encode(shard.getValue()));
        }
    }

    /** Drops the periods that are older than any window, and merges those that are due. */
    void age(long nowMillis) throws IOException, SQLException {
        for (Period period : periods()) {
            if (period.lastMillis() < nowMillis - HistoryBudget.LONGEST_WINDOW.toMillis()) {
                file.removePeriod(period.id());
            }
        }
        for (List<Period> group : Period.dueToMerge(periods(), nowMillis)) {
            merge(group);
        }
    }

    /** Drops the oldest periods, and then the oldest records, until the file fits. Returns the end of the last period dropped. */
    Optional<Long> shrinkTo(long maxBytes) throws SQLException {
        Optional<Long> dropped = Optional.empty();
        for (Period period : periods()) {
            if (file.bytes() > maxBytes) {
                file.removePeriod(period.id());
                dropped = Optional.of(period.lastMillis());
            }
        }
        boolean more = true;
        while (more) {
            more = file.bytes() > maxBytes && file.removeOldestRecords();
        }
        return dropped;
    }

    /** Returns the rollups of a model or a vmodel, with those of its versions. */
    List<Rollup> of(HistoryKey key, Period period) throws SQLException {
        return read(period, RollupCodec.shardOf(key.name())).stream()
                .filter(rollup -> rollup.key().withoutVersion().equals(key))
                .toList();
    }

    /** Returns each model's total over the periods. */
    Map<HistoryKey, PackedStats> totals(List<Period> periods) throws SQLException {
        Map<HistoryKey, PackedStats> totals = new HashMap<>();
        for (int shard = 0; shard < RollupCodec.SHARDS; shard++) {
            RollupCodec.Sum sum = new RollupCodec.Sum();
            for (Period period : periods) {
                read(period, shard).stream()
                        .filter(Rollup::inTotal)
                        .forEach(rollup -> sum.add(new Rollup(rollup.key().withoutVersion(), true, rollup.stats())));
            }
            sum.rollups().forEach(total -> totals.put(total.key(), total.stats()));
        }
        return totals;
    }

    private void merge(List<Period> group) throws IOException, SQLException {
        long merged = file.addPeriod(
                group.stream().mapToLong(Period::firstMillis).min().orElseThrow(),
                group.stream().mapToLong(Period::lastMillis).max().orElseThrow(),
                group.get(0).ofThisRun() ? run : 0);
        for (int shard = 0; shard < RollupCodec.SHARDS; shard++) {
            RollupCodec.Sum sum = new RollupCodec.Sum();
            for (Period period : group) {
                read(period, shard).forEach(sum::add);
                // At once, so that the merged shard takes the room of its parts.
                file.removeRollups(period.id(), shard);
            }
            List<Rollup> rollups = sum.rollups();
            if (!rollups.isEmpty()) {
                file.addRollups(merged, shard, RollupCodec.encode(rollups));
            }
        }
        for (Period period : group) {
            file.removePeriod(period.id());
        }
    }

    private List<Rollup> read(Period period, int shard) throws SQLException {
        Optional<byte[]> value = file.rollups(period.id(), shard);
        try {
            return value.isEmpty() ? List.of() : RollupCodec.decode(value.get());
        } catch (IOException e) {
            onDamage.accept(e);
            return List.of();
        }
    }
}
