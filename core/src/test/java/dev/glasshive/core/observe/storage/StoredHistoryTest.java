package dev.glasshive.core.observe.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.StateSettings;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.EndedRequest;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.incident.IncidentLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Seeded days of traffic and restarts, against a list of every request. */
class StoredHistoryTest {
    private static final Duration WEEK = Duration.ofDays(7);

    private final ManualTimers clock = new ManualTimers();
    private final Map<String, ModelStats> models = new ConcurrentHashMap<>();
    private final List<Sent> sent = new ArrayList<>();

    @TempDir
    Path folder;

    @TempDir
    Path nativeParent;

    private long maxBytes = 256 << 20;
    private HistoryBudget budget;
    private StoredHistory history;

    private record Sent(long millis, String model, String version) {}

    @AfterEach
    void stop() {
        history.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void everyRequestCountsOnceInEachWindowThatHoldsIt(int seed) {
        Random random = new Random(seed);
        start();
        for (int round = 0; round < 150; round++) {
            for (int second = random.nextInt(40); second > 0; second--) {
                send("m" + random.nextInt(3), Integer.toString(1 + round / 50 + random.nextInt(20) / 19), random);
                pass(Duration.ofMillis(random.nextInt(2000)));
            }
            pass(Duration.ofSeconds(random.nextInt(10) == 0 ? random.nextInt(20_000) : random.nextInt(200)));
            if (random.nextInt(15) == 0) {
                history.close();
                start();
            }
            send("m0", "1", random);

            assertCounts("m0", "", Duration.ofMinutes(5), Duration.ofMinutes(1));
            assertCounts("m1", "", Duration.ofMinutes(50), Duration.ofMinutes(10));
            assertCounts("m1", "2", Duration.ofHours(6), Duration.ofHours(1));
            assertCounts("m2", "", WEEK, Duration.ZERO);
            assertCounts("m0", "1", WEEK, Duration.ZERO);
        }
    }

    @Test
    void aWeekTakesFewPeriodsAndOlderOnesAreDropped() {
        Random random = new Random(0);
        start();
        for (int step = 0; step < 9 * 48; step++) {
            send("m", "1", random);
            pass(Duration.ofMinutes(30));
        }

        assertCounts("m", "", WEEK, Duration.ofHours(6));
        assertThat(history.snapshot(stats("m"), "", Duration.ofDays(30)).spans())
                .hasSizeBetween(40, 70)
                .first()
                .matches(span -> budget.currentSecond() - span.lastSecond() <= WEEK.toSeconds());
    }

    @Test
    void aFullFileLosesItsOldestPeriods() throws IOException {
        Random random = new Random(0);
        maxBytes = 1 << 20;
        start();
        send("first", "1", random);
        for (int hour = 0; hour < 20; hour++) {
            for (int i = 0; i < 20_000; i++) {
                send("m" + i % 2000, "1", random);
            }
            pass(Duration.ofHours(1));
            assertThat(Files.size(folder.resolve("history.db"))).isLessThanOrEqualTo(maxBytes);
        }

        assertThat(history.snapshot(stats("first"), "", WEEK).now().requests()).isZero();
        assertCounts("m7", "", Duration.ofMinutes(150), Duration.ofHours(1));
    }

    private void start() {
        models.clear();
        budget = new HistoryBudget(clock);
        history = new StoredHistory(
                new StateSettings(folder, true, maxBytes),
                nativeParent,
                budget,
                () -> models.values().stream(),
                new StoredRecords(new IncidentLog(), budget.marks(), new ServerTrend()),
                clock);
    }

    /** A save follows the last request within its interval, as it does with a real clock. */
    private void pass(Duration time) {
        Duration first = time.toSeconds() > 30 ? Duration.ofSeconds(30) : time;
        for (Duration part : List.of(first, time.minus(first))) {
            clock.advance(part);
            history.settled().join();
        }
        models.values().forEach(ModelStats::compact);
    }

    private ModelStats stats(String model) {
        return models.computeIfAbsent(model, name -> new ModelStats(budget, HistoryKey.ofModel(name)));
    }

    private void send(String model, String version, Random random) {
        Timeline timeline = new Timeline(clock.nanoTime() - random.nextInt(100_000_000));
        timeline.advanceTo(clock.nanoTime());
        stats(model).add(new EndedRequest(Outcome.OK, timeline, "", "", 0, 0, null), version);
        sent.add(new Sent(clock.epochMillis(), model, version));
    }

    /** A window may reach further back by {@code slack}. */
    private void assertCounts(String model, String version, Duration window, Duration slack) {
        ModelStats.Snapshot snapshot = history.snapshot(stats(model), version, window);
        long counted = snapshot.now().requests();
        assertThat(counted)
                .as("%s %s over %s", model, version, window)
                .isBetween(count(model, version, window), count(model, version, window.plus(slack)));
        if (version.isEmpty()) {
            WindowStats total = new WindowStats();
            history.totals(window).addTo(stats(model), total);
            assertThat(total.requests()).isEqualTo(counted);
        }
    }

    private long count(String model, String version, Duration window) {
        return sent.stream()
                .filter(request ->
                        request.model.equals(model) && (version.isEmpty() || request.version.equals(version)))
                .filter(request -> request.millis > clock.epochMillis() - window.toMillis())
                .count();
    }
}
