package dev.glasshive.core.observe.history;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.Outcome;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One model's last hour. The present second is kept flat, so that a request only adds to a few numbers. Not thread-safe. */
final class RecentWindow {
    private static final List<Stage> STAGES = List.of(Stage.values());
    /** Past this much waiting, the votes so far count half, so that the next neighbour soon takes the place of the last. */
    private static final long MOST_VOTES_NANOS = TimeUnit.SECONDS.toNanos(10);

    final RequestSamples examples = new RequestSamples();

    private final SlotSeries slots = new SlotSeries();
    private final char[] counts = new char[StatFields.FIRST_SUM];
    private final float[] sums = new float[StatFields.COUNT - StatFields.FIRST_SUM];
    private @Nullable String neighbour;
    private long neighbourCredit;
    private long votes;
    private int second;
    /** Since the flat numbers were last put away. */
    private int added;

    /** {@code firstLoad} says that a wait for a load is none that an eviction or a crash has caused. */
    void add(int now, CompletedRequest request, boolean firstLoad, HistoryBudget allowance) {
        begin(now, allowance);
        Timeline timeline = request.timeline();
        boolean cold = timeline.hasEntered(Stage.LOAD_WAIT);
        int band = cold && firstLoad && request.outcome() == Outcome.OK
                ? StatFields.FIRST_LOAD_BAND
                : StatFields.bandOf(timeline.totalNanos());
        counts[LatencyBuckets.indexOf(timeline.totalNanos())]++;
        counts[StatFields.OUTCOMES + request.outcome().ordinal()]++;
        counts[StatFields.BAND_REQUESTS + band]++;
        if (cold) {
            counts[StatFields.HAPPENINGS + ModelOccurrence.COLD_REQUEST.ordinal()]++;
        }
        for (int stage = 0; stage < STAGES.size(); stage++) {
            addNanos(StatFields.seconds(band, stage), timeline.nanosIn(STAGES.get(stage)));
        }
        addNanos(StatFields.seconds(band, StatFields.DELAY_PART), timeline.delayNanos());
        addNanos(StatFields.seconds(band, StatFields.NEIGHBOUR_PART), timeline.neighbourNanos());
        sums[StatFields.REQUEST_BYTES - StatFields.FIRST_SUM] += (float) Math.max(0, request.requestBytes());
        sums[StatFields.REPLY_BYTES - StatFields.FIRST_SUM] += (float) request.replyBytes();
        vote(timeline.neighbour(), timeline.neighbourNanos());
        if (WindowStats.isFailure(request.outcome())) {
            examples.failed(
                    second,
                    request.id(),
                    request.outcome(),
                    Text.shorten(request.error(), allowance.errorCharacters()));
        } else {
            examples.offer(second, request.id(), timeline);
        }
    }

    void addRun(int now, long nanos, HistoryBudget allowance) {
        begin(now, allowance);
        addNanos(StatFields.SLOT_SECONDS, nanos);
    }

    void add(int now, ModelOccurrence happening, HistoryBudget allowance) {
        begin(now, allowance);
        counts[StatFields.HAPPENINGS + happening.ordinal()]++;
    }

    /** The model that has had the slots for clearly most of the time that this one lately waited for others, if one has. */
    Optional<String> neighbour() {
        return Optional.ofNullable(neighbour).filter(name -> 4 * neighbourCredit >= votes);
    }

    /** False if nothing is left of it. */
    boolean tidy(int now, HistoryBudget allowance) {
        if (now > second) {
            putAway(allowance);
        }
        slots.tidy(now, allowance.slotInts());
        examples.shortenErrors(allowance.errorCharacters());
        return added > 0 || !slots.isEmpty();
    }

    void addTo(WindowStats figures, int from, int to) {
        if (second < from) {
            return;
        }
        slots.addTo(figures, from, to);
        if (second < to) {
            addPresent(figures);
        }
    }

    void forEach(int from, SlotSeries.Visitor visitor) {
        slots.forEach(from, visitor);
        if (added > 0 && second >= from) {
            WindowStats present = new WindowStats();
            addPresent(present);
            visitor.visit(second, second, present);
        }
    }

    private void addPresent(WindowStats figures) {
        for (int field = 0; added > 0 && field < counts.length; field++) {
            figures.values[field] += counts[field];
        }
        for (int i = 0; added > 0 && i < sums.length; i++) {
            figures.values[StatFields.FIRST_SUM + i] += sums[i];
        }
    }

    /** A request whose clock reading has been overtaken counts in the later second. */
    private void begin(int now, HistoryBudget allowance) {
        if (now > second || added == Character.MAX_VALUE) {
            putAway(allowance);
            second = Math.max(second, now);
        }
        added++;
    }

    private void putAway(HistoryBudget allowance) {
        if (added > 0) {
            slots.append(second, counts, sums, allowance.slotInts());
            added = 0;
        }
    }

    private void addNanos(int field, long nanos) {
        sums[field - StatFields.FIRST_SUM] += nanos * 1e-9f;
    }

    /** A majority vote by time, which needs no table of candidates. */
    private void vote(@Nullable String candidate, long nanos) {
        if (candidate == null || nanos == 0) {
            return;
        }
        neighbourCredit += candidate.equals(neighbour) ? nanos : -nanos;
        if (neighbourCredit < 0) {
            neighbour = candidate;
            neighbourCredit = -neighbourCredit;
        }
        votes += nanos;
        if (votes > MOST_VOTES_NANOS) {
            votes /= 2;
            neighbourCredit /= 2;
        }
    }
}
