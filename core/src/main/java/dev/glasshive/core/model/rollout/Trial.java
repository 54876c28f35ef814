package dev.glasshive.core.model.rollout;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.config.RolloutPlan;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.lifecycle.VersionSnapshot;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.CallObserver;
import dev.glasshive.metrics.Watch;
import dev.glasshive.time.Backoff;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One phase of a rollout on this node: it splits or copies the requests, and counts how they end. No method blocks. */
final class Trial {
    /** The fractional part of the golden ratio, in 64 bits. */
    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    final Rollout rollout;
    final long revision;
    final Tally tally;

    private final String name;
    private final Catalog catalog;
    private final ShadowQueue shadows;
    private final Runnable onNews;
    private final AtomicLong requests = new AtomicLong();
    private final CallObserver ofOld;
    private final CallObserver ofNew;

    /** Whether the new side has loaded, and both are named in the scrape. */
    private volatile boolean prepared;

    private volatile boolean closed;

    /** Whether a request has found the new side evicted. */
    private volatile boolean reloadWanted;

    /** If the two sides do not fit together, each reload evicts the one that serves, so reloads come ever more seldom. */
    private volatile @Nullable Backoff reloads;

    /** What callers would miss in the new side's outputs, as far as its signature says. */
    private volatile Optional<String> mismatch = Optional.empty();

    @GuardedBy("this")
    private boolean preparing;

    @GuardedBy("this")
    private List<Watch> pins = List.of();

    Trial(String name, Rollout rollout, long revision, Catalog catalog, ShadowQueue.Shared shared, Runnable onNews) {
        this.name = name;
        this.rollout = rollout;
        this.revision = revision;
        this.catalog = catalog;
        this.onNews = onNews;
        RolloutPlan plan = rollout.plan();
        tally = new Tally(
                isShadow(), plan == null ? Long.MAX_VALUE : isShadow() ? plan.shadow() : plan.stepRequests(), onNews);
        shadows = new ShadowQueue(shared, () -> closed ? Optional.empty() : loadedNewSide(), tally);
        ofOld = (call, copy) -> tally.addOld(Tally.Result.of(call, false));
        ofNew = (call, copy) -> tally.addNew(Tally.Result.of(call, false));
    }

    /** Returns the version that answers a request for which {@code chosen} is meant, and watches the call. */
    ModelVersion split(Call call, ModelVersion chosen) {
        if (!prepared || chosen != oldSide().orElse(null)) {
            return chosen;
        }
        Optional<ModelVersion> target = loadedNewSide();
        if (target.isEmpty()) {
            reloadWanted = true;
            return chosen;
        }
        boolean selected =
                isSelected(requests.getAndIncrement(), isShadow() ? rollout.shadowPercent() : rollout.percent());
        if (!isShadow()) {
            call.observe(selected ? ofNew : ofOld, false);
        } else if (selected) {
            call.observe(shadows, true);
        }
        return selected && !isShadow() ? target.get() : chosen;
    }

    /**
     * Whether the request with this number is in a share. Multiples of the golden ratio spread evenly, and unlike every nth
     * request they do not fall in step with a caller that repeats itself.
     */
    static boolean isSelected(long request, int percent) {
        long fraction = (request * GOLDEN_RATIO) >>> Integer.SIZE;
        return ((fraction * Rollout.ALL) >>> Integer.SIZE) < percent;
    }

    /** Loads the new side and pins both sides in the scrape, once. Later calls reload a new side that was evicted. */
    void prepare(long nowNanos) {
        ModelVersion old = oldSide().orElse(null);
        ModelVersion fresh = newSide().orElse(null);
        Backoff last = reloads;
        if (fresh != null && reloadWanted && (last == null || last.isOver(nowNanos))) {
            reloadWanted = false;
            reloads = Backoff.after(last, nowNanos);
            fresh.signature();
        }
        if (old != null && fresh != null && claimPreparation()) {
            // An old side that does not load has no signature to keep.
            old.signature()
                    .handle((signature, failure) -> Optional.ofNullable(signature))
                    .thenCombine(
                            fresh.signature(),
                            (before, after) -> before.flatMap(known -> AnswerComparison.mismatch(known, after)))
                    .whenComplete((found, failure) -> {
                        if (failure == null) {
                            endPreparation(found, List.of(old, fresh));
                        } else {
                            abandonPreparation();
                        }
                    });
        }
    }

    /** Takes over from the phase before, so that the next step begins without a gap. */
    void continueFrom(Trial earlier) {
        if (earlier.prepared
                && earlier.rollout.attempt().equals(rollout.attempt())
                && earlier.rollout.from().equals(rollout.from())
                && earlier.rollout.to().equals(rollout.to())
                && claimPreparation()) {
            endPreparation(
                    Optional.empty(),
                    Stream.of(oldSide(), newSide()).flatMap(Optional::stream).toList());
        }
    }

    /** Judges the rollout by its new side's state, and then by the sum of all nodes' figures. */
    RolloutJudge.Decision decide(Phase present) {
        Optional<ModelVersion> fresh = newSide();
        ModelStatus status = fresh.map(ModelVersion::status).orElse(ModelStatus.COLD);
        if (status.state() == ModelState.QUARANTINED || (status.isBroken() && rollout.plan() != null)) {
            return RolloutJudge.rollBack(rollout, "cannot serve: " + status.reason());
        }
        if (mismatch.isPresent() && rollout.plan() != null) {
            return RolloutJudge.rollBack(rollout, mismatch.get());
        }
        // If an earlier version has taken over from a broken one, the reconciler is about to start again from that.
        Optional<ModelStatus> broken = oldSide()
                .filter(old -> old.status().isBroken())
                .filter(old -> rollout.ofVmodel() || old.snapshot().role() == VersionSnapshot.Role.DEFAULT)
                .map(ModelVersion::status);
        if (broken.isPresent() && status.state() == ModelState.LOADED && rollout.plan() != null) {
            return new RolloutJudge.Decision(
                    RolloutJudge.Action.PROMOTE,
                    "There is nothing to compare with, since " + broken.get().reason());
        }
        if (prepared && reloadWanted && status.state() == ModelState.COLD) {
            return new RolloutJudge.Decision(
                    RolloutJudge.Action.WAIT,
                    "Waiting for " + rollout.titleOf(rollout.to())
                            + " to load again. It has been evicted, and both sides must fit in --memory.");
        }
        if (!status.state().isReady() || fresh.isEmpty()) {
            return new RolloutJudge.Decision(
                    RolloutJudge.Action.WAIT,
                    "Waiting for " + rollout.titleOf(rollout.to()) + ": "
                            + (fresh.isEmpty() ? "this server does not have it." : status.reason()));
        }
        return RolloutJudge.decide(
                rollout, present, fresh.get().source().settings().objective());
    }

    synchronized void close() {
        closed = true;
        prepared = false;
        pins.forEach(Watch::close);
    }

    private synchronized boolean claimPreparation() {
        boolean free = !preparing;
        preparing = true;
        return free;
    }

    /** The next tick tries again. */
    private synchronized void abandonPreparation() {
        preparing = false;
    }

    private void endPreparation(Optional<String> found, List<ModelVersion> sides) {
        synchronized (this) {
            if (closed) {
                return;
            }
            pins = sides.stream()
                    .map(side -> side.meters().pin(rollout.ofVmodel() ? name : ""))
                    .toList();
            mismatch = found;
            prepared = found.isEmpty() || rollout.plan() == null;
        }
        onNews.run();
    }

    private boolean isShadow() {
        return rollout.state() == RolloutState.SHADOW;
    }

    private Optional<ModelVersion> oldSide() {
        return catalog.lookUp(rollout.from().key());
    }

    /** Files that are just being replaced are not the ones that this rollout has judged. */
    private Optional<ModelVersion> loadedNewSide() {
        return newSide()
                .filter(version -> version.status().state() == ModelState.LOADED
                        && !version.snapshot().isUpdating());
    }

    private Optional<ModelVersion> newSide() {
        return catalog.lookUp(rollout.to().key());
    }
}
