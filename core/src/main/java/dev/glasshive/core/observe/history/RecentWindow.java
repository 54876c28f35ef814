package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One model's last hour. The current second is kept in plain arrays, so that a request only adds to a few numbers, and
 * is then flushed to a {@link SlotSeries}. The lock of the owning {@link ModelStats} guards all of it.
 */
final class RecentWindow {

    /** After this much waiting the votes are halved, so that a new busy neighbour soon replaces an earlier one. */
    private static final long MAX_VOTES_NANOS = TimeUnit.SECONDS.toNanos(10);

    final RequestSamples samples = new RequestSamples();

    private final SlotSeries slots;
    private final char[] counts = new char[StatFields.FIRST_SUM];
    private final float[] sums = new float[StatFields.COUNT - StatFields.FIRST_SUM];
    private @Nullable String neighbour;
    private long neighbourLead;
    private long votes;
    private int second;
    /** The number of additions since the last flush. A flush comes before any count can overflow its char. */
    private int added;

    RecentWindow() {
        this(new SlotSeries());
    }

    private RecentWindow(SlotSeries slots) {
        this.slots = slots;
    }

    /** Copies the statistics, without the samples of requests. */
    RecentWindow copy() {
        RecentWindow copy = new RecentWindow(slots.copy());
        System.arraycopy(counts, 0, copy.counts, 0, counts.length);
        System.arraycopy(sums, 0, copy.sums, 0, sums.length);
        copy.second = second;
        copy.added = added;
        return copy;
    }

    /** {@code firstLoad} is true while the model has never been evicted or lost. {@code lateness} is null for a request in time. */
    void add(
            int now,
            CompletedRequest request,
            boolean firstLoad,
            @Nullable ModelOccurrence lateness,
            HistoryBudget budget) {
        advanceTo(now, budget);
        Timeline timeline = request.timeline();
        boolean cold = timeline.hasEntered(Stage.LOAD_WAIT);
        int band = cold && firstLoad && request.outcome() == Outcome.OK
                ? StatFields.FIRST_LOAD_BAND
                : StatFields.bandOf(timeline.totalNanos());
        counts[LatencyBuckets.indexOf(timeline.totalNanos())]++;
        counts[StatFields.of(request.outcome())]++;
        counts[StatFields.BAND_REQUESTS + band]++;
        if (cold) {
            counts[StatFields.of(ModelOccurrence.COLD_REQUEST)]++;
        }
        if (cold && !firstLoad && request.outcome() == Outcome.OK) {
            counts[StatFields.of(ModelOccurrence.RELOAD_WAIT)]++;
        }
        if (lateness != null) {
            counts[StatFields.of(lateness)]++;
        }
        if (request.hasNonFiniteOutputs()) {
            counts[StatFields.of(ModelOccurrence.NON_FINITE)]++;
        }
        for (int stage = 0; stage < Stage.ALL.size(); stage++) {
            addNanos(StatFields.seconds(band, stage), timeline.nanosIn(Stage.ALL.get(stage)));
        }
        addNanos(StatFields.seconds(band, StatFields.DELAY_PART), timeline.delayNanos());
        addNanos(StatFields.seconds(band, StatFields.NEIGHBOUR_PART), timeline.neighbourNanos());
        sums[StatFields.REQUEST_BYTES - StatFields.FIRST_SUM] += (float) Math.max(0, request.requestBytes());
        sums[StatFields.REPLY_BYTES - StatFields.FIRST_SUM] += (float) request.replyBytes();
        vote(timeline.neighbour(), timeline.neighbourNanos());
        if (WindowStats.isFailure(request.outcome())) {
            samples.addFailed(second, request, budget.errorCharacters());
        } else {
            samples.offerSlow(second, request);
        }
    }

    void addRun(int now, long nanos, HistoryBudget budget) {
        advanceTo(now, budget);
        addNanos(StatFields.SLOT_SECONDS, nanos);
    }

    void add(int now, ModelOccurrence occurrence, HistoryBudget budget) {
        advanceTo(now, budget);
        counts[StatFields.of(occurrence)]++;
    }

    /** Returns the winner of the vote, if it leads by at least a quarter of all votes. */
    Optional<String> neighbour() {
        return Optional.ofNullable(neighbour).filter(name -> 4 * neighbourLead >= votes);
    }

    boolean isEmpty() {
        return added == 0 && slots.isEmpty();
    }

    /** Returns false if no history is left. */
    boolean compact(int now, HistoryBudget budget) {
        if (now > second) {
            flush(budget);
        }
        slots.compact(now, budget.slotInts());
        samples.shortenErrors(budget.errorCharacters());
        return !isEmpty();
    }

    void addTo(WindowStats stats, int from, int to) {
        if (second < from) {
            return;
        }
        slots.addTo(stats, from, to);
        if (second < to) {
            addCurrent(stats);
        }
    }

    /** Returns what has been added since {@link #markSaved}, if anything has. */
    Optional<PackedStats> unsaved() {
        if (added == 0 && !slots.hasUnsaved()) {
            return Optional.empty();
        }
        WindowStats stats = new WindowStats();
        slots.addUnsavedTo(stats);
        addCurrent(stats);
        return Optional.of(PackedStats.of(stats));
    }

    void markSaved(HistoryBudget budget) {
        flush(budget);
        slots.markSaved();
    }

    List<ModelStats.Span> spans(int from) {
        List<ModelStats.Span> spans = slots.spans(from);
        if (added > 0 && second >= from) {
            WindowStats current = new WindowStats();
            addCurrent(current);
            spans.add(new ModelStats.Span(second, second, current));
        }
        return spans;
    }

    private void addCurrent(WindowStats stats) {
        for (int field = 0; added > 0 && field < counts.length; field++) {
            stats.values[field] += counts[field];
        }
        for (int i = 0; added > 0 && i < sums.length; i++) {
            stats.values[StatFields.FIRST_SUM + i] += sums[i];
        }
    }

    /** If another thread has already recorded a later second, this addition counts in that second. */
    private void advanceTo(int now, HistoryBudget budget) {
        if (now > second || added == Character.MAX_VALUE) {
            flush(budget);
            second = Math.max(second, now);
        }
        added++;
    }

    private void flush(HistoryBudget budget) {
        if (added > 0) {
            slots.append(second, counts, sums, budget.slotInts());
            added = 0;
        }
    }

    private void addNanos(int field, long nanos) {
        sums[field - StatFields.FIRST_SUM] += nanos * 1e-9f;
    }

    /** This is the Boyer-Moore majority vote, weighted by waiting time. It needs no table of candidates. */
    private void vote(@Nullable String candidate, long nanos) {
        if (candidate == null || nanos == 0) {
            return;
        }
        neighbourLead += candidate.equals(neighbour) ? nanos : -nanos;
        if (neighbourLead < 0) {
            neighbour = candidate;
            neighbourLead = -neighbourLead;
        }
        votes += nanos;
        if (votes > MAX_VOTES_NANOS) {
            votes /= 2;
            neighbourLead /= 2;
        }
    }
}
