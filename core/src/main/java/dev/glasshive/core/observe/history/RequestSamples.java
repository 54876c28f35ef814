package dev.glasshive.core.observe.history;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.Outcome;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A few of one model's slow requests, and its last failed ones. Not thread-safe. */
public final class RequestSamples {
    private static final int KEPT = 3;
    private static final int LONGEST_ID = 40;
    /** After this, a slow one gives way to any other, so that those shown are of the present. */
    private static final int SLOW_LIFE_SECONDS = 240;

    private static final List<Stage> STAGES = List.of(Stage.values());

    // Flat, so that keeping a slow one allocates nothing.
    private final @Nullable String[] slowIds = new String[KEPT];
    private final int[] slowSeconds = new int[KEPT];
    private final float[] slowTotals = new float[KEPT];
    private final float[] slowStages = new float[KEPT * STAGES.size()];
    private Failed @Nullable [] failed;

    /** {@code id} is empty if the caller gave none. */
    public record Slow(int second, String id, double seconds, Map<Stage, Double> stageSeconds) {}

    /** As {@link Slow}. */
    public record Failed(int second, String id, Outcome outcome, String error) {}

    void offer(int second, @Nullable String id, Timeline timeline) {
        float total = timeline.totalNanos() / 1e9f;
        int least = 0;
        for (int i = 1; i < KEPT; i++) {
            least = worth(i, second) < worth(least, second) ? i : least;
        }
        if (total > worth(least, second)) {
            slowIds[least] = shorten(id);
            slowSeconds[least] = second;
            slowTotals[least] = total;
            for (int stage = 0; stage < STAGES.size(); stage++) {
                slowStages[least * STAGES.size() + stage] = timeline.nanosIn(STAGES.get(stage)) / 1e9f;
            }
        }
    }

    /** It takes the place of the oldest, or of one whose outcome is there twice, so that a flood hides no other kind. */
    void failed(int second, @Nullable String id, Outcome outcome, String error) {
        Failed[] kept = failed == null ? new Failed[0] : failed;
        if (kept.length < KEPT) {
            kept = Arrays.copyOf(kept, kept.length + 1);
        } else {
            int leaving = 0;
            for (int i = KEPT - 1; i >= 0; i--) {
                leaving = kept[i].outcome == outcome || (i > 0 && kept[i].outcome == kept[i - 1].outcome) ? i : leaving;
            }
            System.arraycopy(kept, leaving + 1, kept, leaving, KEPT - leaving - 1);
        }
        kept[kept.length - 1] = new Failed(second, shorten(id), outcome, error);
        failed = kept;
    }

    void shortenErrors(int characters) {
        for (int i = 0; failed != null && i < failed.length; i++) {
            Failed old = failed[i];
            if (old.error.length() > characters + "...".length()) {
                failed[i] = new Failed(old.second, old.id, old.outcome, Text.shorten(old.error, characters));
            }
        }
    }

    /** The slowest first. */
    List<Slow> slowSince(int from) {
        List<Slow> slow = new ArrayList<>();
        for (int i = 0; i < KEPT; i++) {
            if (slowTotals[i] > 0 && slowSeconds[i] >= from) {
                Map<Stage, Double> stages = new EnumMap<>(Stage.class);
                for (Stage stage : STAGES) {
                    stages.put(stage, (double) slowStages[i * STAGES.size() + stage.ordinal()]);
                }
                slow.add(new Slow(slowSeconds[i], shorten(slowIds[i]), slowTotals[i], stages));
            }
        }
        slow.sort(Comparator.comparingDouble(Slow::seconds).reversed());
        return slow;
    }

    /** The oldest first. */
    List<Failed> failedSince(int from) {
        return failed == null
                ? List.of()
                : Stream.of(failed).filter(request -> request.second >= from).toList();
    }

    private float worth(int index, int now) {
        return now - slowSeconds[index] > SLOW_LIFE_SECONDS ? 0 : slowTotals[index];
    }

    private static String shorten(@Nullable String id) {
        return id == null ? "" : Text.shorten(id, LONGEST_ID);
    }
}
