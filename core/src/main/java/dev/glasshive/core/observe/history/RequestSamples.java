package dev.glasshive.core.observe.history;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.Outcome;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A few of one model's slow requests, and its last failed ones. Not thread-safe. */
public final class RequestSamples {
    static final int KEPT = 3;

    private static final int MAX_ID_LENGTH = 40;
    /** Any request may replace a slow sample that is older than this, so that the samples stay recent. */
    private static final int SLOW_EXPIRY_SECONDS = 240;

    // These are parallel arrays, so that keeping a slow request allocates nothing.
    private final @Nullable String[] slowIds = new String[KEPT];
    private final @Nullable String[] slowTraces = new String[KEPT];
    private final @Nullable String[] slowCallers = new String[KEPT];
    private final int[] slowSeconds = new int[KEPT];
    private final float[] slowTotals = new float[KEPT];
    private final float[] slowStages = new float[KEPT * Stage.ALL.size()];
    private Failed @Nullable [] failed;

    /** A slow request. Its {@code id} is empty if the caller gave none, {@code traceId} if it has no trace, and {@code caller} if it had no key. */
    public record Slow(
            int second, String id, String traceId, String caller, double seconds, Map<Stage, Double> stageSeconds) {}

    /** A failed request. Its {@code id} is empty if the caller gave none, {@code traceId} if it has no trace, and {@code caller} if it had no key. */
    public record Failed(int second, String id, String traceId, String caller, Outcome outcome, String error) {}

    void offerSlow(int second, CompletedRequest request) {
        Timeline timeline = request.timeline();
        float total = timeline.totalNanos() / 1e9f;
        int fastest = 0;
        for (int i = 1; i < KEPT; i++) {
            fastest = secondsUnlessExpired(i, second) < secondsUnlessExpired(fastest, second) ? i : fastest;
        }
        if (total > secondsUnlessExpired(fastest, second)) {
            slowIds[fastest] = shorten(request.id());
            slowTraces[fastest] = request.traceId();
            slowCallers[fastest] = request.callerName();
            slowSeconds[fastest] = second;
            slowTotals[fastest] = total;
            for (int stage = 0; stage < Stage.ALL.size(); stage++) {
                slowStages[fastest * Stage.ALL.size() + stage] = timeline.nanosIn(Stage.ALL.get(stage)) / 1e9f;
            }
        }
    }

    /** Replaces a sample whose outcome is repeated, or else the oldest, so that a flood of one error hides no other. */
    void addFailed(int second, CompletedRequest request, int errorCharacters) {
        Outcome outcome = request.outcome();
        Failed[] kept = failed == null ? new Failed[0] : failed;
        if (kept.length < KEPT) {
            kept = Arrays.copyOf(kept, kept.length + 1);
        } else {
            int replaced = 0;
            for (int i = KEPT - 1; i >= 0; i--) {
                replaced =
                        kept[i].outcome == outcome || (i > 0 && kept[i].outcome == kept[i - 1].outcome) ? i : replaced;
            }
            System.arraycopy(kept, replaced + 1, kept, replaced, KEPT - replaced - 1);
        }
        kept[kept.length - 1] = new Failed(
                second,
                shorten(request.id()),
                shorten(request.traceId()),
                request.callerName(),
                outcome,
                Text.shorten(request.error(), errorCharacters));
        failed = kept;
    }

    void shortenErrors(int characters) {
        for (int i = 0; failed != null && i < failed.length; i++) {
            Failed old = failed[i];
            if (old.error.length() > characters + "...".length()) {
                failed[i] = new Failed(
                        old.second, old.id, old.traceId, old.caller, old.outcome, Text.shorten(old.error, characters));
            }
        }
    }

    /** Returns the slowest request first. */
    List<Slow> slowSince(int from) {
        List<Slow> slow = new ArrayList<>();
        for (int i = 0; i < KEPT; i++) {
            if (slowTotals[i] > 0 && slowSeconds[i] >= from) {
                int offset = i * Stage.ALL.size();
                Map<Stage, Double> stages = Stage.mapOf(stage -> slowStages[offset + stage.ordinal()]);
                slow.add(new Slow(
                        slowSeconds[i],
                        shorten(slowIds[i]),
                        shorten(slowTraces[i]),
                        Objects.requireNonNullElse(slowCallers[i], ""),
                        slowTotals[i],
                        stages));
            }
        }
        slow.sort(Comparator.comparingDouble(Slow::seconds).reversed());
        return slow;
    }

    /** Returns the oldest request first. */
    List<Failed> failedSince(int from) {
        return failed == null
                ? List.of()
                : Stream.of(failed).filter(request -> request.second >= from).toList();
    }

    private float secondsUnlessExpired(int index, int now) {
        return now - slowSeconds[index] > SLOW_EXPIRY_SECONDS ? 0 : slowTotals[index];
    }

    private static String shorten(@Nullable String id) {
        return id == null ? "" : Text.shorten(id, MAX_ID_LENGTH);
    }
}
