package dev.glasshive.benchmarks;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.StateSettings;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.HistoryReader;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.incident.IncidentLog;
import dev.glasshive.core.observe.storage.StoredHistory;
import dev.glasshive.core.observe.storage.StoredRecords;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/** Measures the file, the saves and the reports of a simulated week, with the models' popularity close to Zipf's law. */
public final class StoredWeek {
    private static final int MODELS = 10_000;
    private static final int REQUESTS_A_SECOND = 100;
    private static final Duration WEEK = Duration.ofDays(7);

    private final ManualTimers clock = new ManualTimers();
    private final HistoryBudget budget = new HistoryBudget(clock);
    private final Random random = new Random(1);
    private final List<ModelStats> models = IntStream.range(0, MODELS)
            .mapToObj(i -> new ModelStats(budget, HistoryKey.ofModel("model-" + i)))
            .toList();

    private StoredWeek() {}

    public static void main(String[] arguments) throws IOException {
        Path folder = Files.createTempDirectory("glasshive-benchmark-");
        new StoredWeek().simulate(folder);
        Files.delete(folder.resolve("history.db"));
        Files.delete(folder);
    }

    private void simulate(Path folder) throws IOException {
        StoredRecords records = new StoredRecords(new IncidentLog(), budget.marks(), new ServerTrend());
        try (StoredHistory history = new StoredHistory(
                new StateSettings(folder, true, 1L << 40), folder, budget, models::stream, records, clock)) {
            // What is older than three hours has been merged to hours at least, so it can be saved by the hour.
            IntStream.range(0, 7 * 24 - 3).forEach(hour -> callAndSave(history, 3600));
            List<Long> saves = new ArrayList<>();
            IntStream.range(0, 3 * 120).forEach(period -> saves.add(callAndSave(history, 30)));
            Collections.sort(saves);
            print("The file: %d MB", Files.size(folder.resolve("history.db")) / 1_000_000);
            print("A save: %d ms, and %d ms at most", saves.get(saves.size() / 2), saves.get(saves.size() - 1));
            for (String read : List.of("first", "again")) {
                long start = System.nanoTime();
                HistoryReader.Totals totals = history.totals(WEEK);
                WindowStats sum = new WindowStats();
                models.forEach(model -> totals.addTo(model, sum));
                print("All models over 7 days, %s: %d ms, %,d requests", read, millisSince(start), sum.requests());
            }
            long start = System.nanoTime();
            int spans = history.snapshot(models.get(0), "", WEEK).spans().size();
            print("One model over 7 days: %d ms, %d points", millisSince(start), spans);
        }
    }

    /** Returns the milliseconds that the save took. */
    private long callAndSave(StoredHistory history, int seconds) {
        long now = clock.nanoTime();
        for (int i = 0; i < seconds * REQUESTS_A_SECOND; i++) {
            ModelStats model = models.get((int) Math.pow(MODELS + 1, random.nextDouble()) - 1);
            model.addRun(now, 10_000);
            model.add(SimulatedRequest.endingAt(now, random, Outcome.OK, ""), "1");
        }
        long start = System.nanoTime();
        clock.advance(Duration.ofSeconds(seconds));
        history.settled().join();
        return millisSince(start);
    }

    private static long millisSince(long start) {
        return (System.nanoTime() - start) / 1_000_000;
    }

    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
