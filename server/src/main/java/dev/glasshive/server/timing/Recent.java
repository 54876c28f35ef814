package dev.glasshive.server.timing;

import dev.glasshive.server.support.Outcome;
import dev.glasshive.server.support.Text;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One model's last hour. The present second is kept flat, so that a request only adds to a few numbers. Not thread-safe. */
final class Recent {
    private static final List<Stage> STAGES = List.of(Stage.values());
    /** Past this much waiting, the votes so far count half, so that the next neighbour soon takes the place of the last. */
    private static final long MOST_VOTES_NANOS = TimeUnit.SECONDS.toNanos(10);

    final Examples examples = new Examples();

    private final Slots slots = new Slots();
    private final char[] counts = new char[Fields.FIRST_SUM];
    private final float[] sums = new float[Fields.COUNT - Fields.FIRST_SUM];
    private @Nullable String neighbour;
    private long neighbourCredit;
    private long votes;
    private int second;
    /** Since the flat numbers were last put away. */
    private int added;

    /** {@code firstLoad} says that a wait for a load is none that an eviction or a crash has caused. */
    void add(int now, Ending request, boolean firstLoad, Allowance allowance) {
        begin(now, allowance);
        Timeline timeline = request.timeline();
        boolean cold = timeline.hasEntered(Stage.LOAD_WAIT);
        int band = cold && firstLoad && request.outcome() == Outcome.OK
                ? Fields.FIRST_LOAD_BAND
                : Fields.bandOf(timeline.totalNanos());
        counts[LatencyBuckets.indexOf(timeline.totalNanos())]++;
        counts[Fields.OUTCOMES + request.outcome().ordinal()]++;
        counts[Fields.BAND_REQUESTS + band]++;
        if (cold) {
            counts[Fields.HAPPENINGS + Happening.COLD_REQUEST.ordinal()]++;
        }
        for (int stage = 0; stage < STAGES.size(); stage++) {
            addNanos(Fields.seconds(band, stage), timeline.nanosIn(STAGES.get(stage)));
        }
        addNanos(Fields.seconds(band, Fields.DELAY_PART), timeline.delayNanos());
        addNanos(Fields.seconds(band, Fields.NEIGHBOUR_PART), timeline.neighbourNanos());
        sums[Fields.REQUEST_BYTES - Fields.FIRST_SUM] += (float) Math.max(0, request.requestBytes());
        sums[Fields.REPLY_BYTES - Fields.FIRST_SUM] += (float) request.replyBytes();
        vote(timeline.neighbour(), timeline.neighbourNanos());
        if (Figures.isFailure(request.outcome())) {
            examples.failed(
                    second,
                    request.id(),
                    request.outcome(),
                    Text.shorten(request.error(), allowance.errorCharacters()));
        } else {
            examples.offer(second, request.id(), timeline);
        }
    }

    void addRun(int now, long nanos, Allowance allowance) {
        begin(now, allowance);
        addNanos(Fields.SLOT_SECONDS, nanos);
    }

    void add(int now, Happening happening, Allowance allowance) {
        begin(now, allowance);
        counts[Fields.HAPPENINGS + happening.ordinal()]++;
    }

    /** The model that has had the slots for clearly most of the time that this one lately waited for others, if one has. */
    Optional<String> neighbour() {
        return Optional.ofNullable(neighbour).filter(name -> 4 * neighbourCredit >= votes);
    }

    /** False if nothing is left of it. */
    boolean tidy(int now, Allowance allowance) {
        if (now > second) {
            putAway(allowance);
        }
        slots.tidy(now, allowance.slotInts());
        examples.shortenErrors(allowance.errorCharacters());
        return added > 0 || !slots.isEmpty();
    }

    void addTo(Figures figures, int from, int to) {
        if (second < from) {
            return;
        }
        slots.addTo(figures, from, to);
        if (second < to) {
            addPresent(figures);
        }
    }

    void forEach(int from, Slots.Visitor visitor) {
        slots.forEach(from, visitor);
        if (added > 0 && second >= from) {
            Figures present = new Figures();
            addPresent(present);
            visitor.visit(second, second, present);
        }
    }

    private void addPresent(Figures figures) {
        for (int field = 0; added > 0 && field < counts.length; field++) {
            figures.values[field] += counts[field];
        }
        for (int i = 0; added > 0 && i < sums.length; i++) {
            figures.values[Fields.FIRST_SUM + i] += sums[i];
        }
    }

    /** A request whose clock reading has been overtaken counts in the later second. */
    private void begin(int now, Allowance allowance) {
        if (now > second || added == Character.MAX_VALUE) {
            putAway(allowance);
            second = Math.max(second, now);
        }
        added++;
    }

    private void putAway(Allowance allowance) {
        if (added > 0) {
            slots.append(second, counts, sums, allowance.slotInts());
            added = 0;
        }
    }

    private void addNanos(int field, long nanos) {
        sums[field - Fields.FIRST_SUM] += nanos * 1e-9f;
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
