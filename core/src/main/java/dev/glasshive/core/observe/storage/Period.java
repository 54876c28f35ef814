package dev.glasshive.core.observe.storage;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * A stretch of time for which the file has rollups. Each save adds one, and old ones are merged.
 *
 * @param firstMillis since the epoch, as is {@code lastMillis}
 * @param ofThisRun whether this process has counted its requests, so that the histories in memory hold them too
 */
record Period(long id, long firstMillis, long lastMillis, boolean ofThisRun) {
    /** From each age on, periods are merged to this length. That leaves about 100 of them in a week. */
    private static final TreeMap<Duration, Duration> LENGTH_BY_AGE = new TreeMap<>(Map.of(
            Duration.ofMinutes(10), Duration.ofMinutes(5),
            Duration.ofHours(2), Duration.ofHours(1),
            Duration.ofHours(25), Duration.ofHours(6)));

    private record Group(Duration length, long number, boolean ofThisRun) {}

    /** Returns the groups of periods that are old enough to become one. */
    static List<List<Period>> dueToMerge(List<Period> periods, long nowMillis) {
        return periods.stream().collect(Collectors.groupingBy(period -> period.groupAt(nowMillis))).entrySet().stream()
                .filter(group -> group.getKey().isPresent() && group.getValue().size() > 1)
                .map(Map.Entry::getValue)
                .toList();
    }

    /** The age is that of the group's end, so that all of a group is merged at once and is not rewritten at each save. */
    private Optional<Group> groupAt(long nowMillis) {
        return LENGTH_BY_AGE.descendingMap().entrySet().stream()
                .flatMap(tier -> {
                    long length = tier.getValue().toMillis();
                    long number = Math.floorDiv(lastMillis - 1, length);
                    return Optional.of(new Group(tier.getValue(), number, ofThisRun))
                            .filter(group -> nowMillis - (number + 1) * length
                                    >= tier.getKey().toMillis())
                            .stream();
                })
                .findFirst();
    }
}
