package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.common.Values;
import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.Cause.Kind;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.observe.history.Harm;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Finds out whether a model is slow, and attributes its slow requests' time to causes. */
final class SlownessCauses {
    /** With fewer requests than this, one outlier would look like a pattern. */
    static final int MIN_REQUESTS = 10;

    /** A cause is reported if it takes this share of the slow requests' time, or more than any other cause. */
    private static final double MIN_SHARE = 0.25;

    private static final long SLOW_DOWNLOAD_MILLIS = 500;
    private static final long LARGE_BYTES = 32 * 1024;
    static final long STUCK_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Evidence evidence;
    private final WindowStats now;
    private final List<Cause> causes = new ArrayList<>();

    private SlownessCauses(Evidence evidence) {
        this.evidence = evidence;
        this.now = evidence.now();
    }

    /** Returns the requests that make the model slow, or empty if it is not slow. */
    static Optional<WindowStats.Slice> slowRequests(Evidence evidence) {
        WindowStats now = evidence.now();
        Harm harm = evidence.harm();
        long expired = now.requests(Outcome.DEADLINE);
        if (evidence.objective().latency().isPresent()) {
            boolean missed = harm.isSlowTooOften() || (expired >= Harm.MIN_SLOW && harm.failsTooOften());
            return missed ? slowestHolding(now, harm.slow() + expired) : Optional.empty();
        }
        boolean unusual = evidence.subject().stats().unusualNanos() > 0 && harm.isSlowTooOften();
        return slowByUsualLimits(now, evidence.stats().recent().before())
                .or(() -> unusual ? slowestHolding(now, harm.slow()) : Optional.empty());
    }

    /** Returns the slowest slice that has at least half of the late requests. */
    private static Optional<WindowStats.Slice> slowestHolding(WindowStats now, long late) {
        return now.slices().stream()
                .filter(slice -> 2 * slice.requests() >= late)
                .reduce((wider, slower) -> slower);
    }

    private static Optional<WindowStats.Slice> slowByUsualLimits(WindowStats now, WindowStats before) {
        if (now.requests() < MIN_REQUESTS) {
            return Optional.empty();
        }
        List<WindowStats.Slice> slices = now.slices();
        WindowStats.Slice all = slices.get(0);
        boolean doubled =
                before.requests() >= MIN_REQUESTS && now.quantileSeconds(0.5) >= 2 * before.quantileSeconds(0.5);
        Optional<WindowStats.Slice> found = Optional.empty();
        for (WindowStats.Slice slice : slices) {
            long millis = slice.atLeast().toMillis();
            double needed =
                    millis >= 320 ? 0.01 : millis >= 20 ? 0.05 : millis >= 5 || (millis >= 1 && doubled) ? 0.5 : 2;
            boolean enough = slice.requests() >= Math.max(Harm.MIN_SLOW, needed * (double) all.requests());
            // A slower slice replaces a wider one only if it accounts for at least half of the wider one's time.
            if (enough
                    && found.map(wider -> 2 * slice.totalSeconds() >= wider.totalSeconds())
                            .orElse(true)) {
                found = Optional.of(slice);
            }
        }
        return found;
    }

    static List<Cause> find(Evidence evidence, Optional<WindowStats.Slice> slow) {
        SlownessCauses finder = new SlownessCauses(evidence);
        slow.ifPresent(finder::attribute);
        long cold = finder.now.count(ModelOccurrence.COLD_REQUEST);
        if (!finder.has(Kind.EVICTED)
                && (slow.isPresent() || evidence.objective().latency().isEmpty())
                && finder.now.count(ModelOccurrence.RELOAD) >= 2
                && evidence.shareOf(cold) >= 0.05) {
            finder.addEvictionCause(evidence.shareOf(cold), "");
        }
        finder.checkFirstDownload();
        if (evidence.schedulerObjection().isEmpty() && evidence.stats().gauges().oldestWaitNanos() >= STUCK_NANOS) {
            finder.addStuckQueueCause();
        }
        return finder.causes;
    }

    /** A first load is no sign of slowness, unless many of the requests so far have waited long for its download. */
    private void checkFirstDownload() {
        long held = now.firstLoads().requests();
        evidence.dominantDownload()
                .filter(time -> evidence.shareOf(held) >= 0.01
                        && time.toMillis() >= SLOW_DOWNLOAD_MILLIS
                        && !has(Kind.DOWNLOAD))
                .ifPresent(time -> causes.add(download(
                        evidence.shareOf(held),
                        "Its download took " + Units.seconds((double) time.toMillis() / 1e3) + ", and held up "
                                + evidence.outOf(held) + ".")));
    }

    private void attribute(WindowStats.Slice slow) {
        double queued = slow.secondsIn(Stage.BATCH_QUEUE, Stage.WORKER_QUEUE);
        Map<Kind, Double> seconds = new EnumMap<>(Kind.class);
        double ownQueue = queued - slow.delaySeconds() - slow.neighbourSeconds();
        // A backlog that came with slower runs is their effect.
        boolean slowerRuns = runsHaveSlowed();
        seconds.put(Kind.COMPUTE, slow.secondsIn(Stage.COMPUTE) + (slowerRuns ? ownQueue : 0));
        seconds.put(Kind.SLOW_LOAD, slow.secondsIn(Stage.LOAD_WAIT));
        seconds.put(Kind.BATCH_DELAY, slow.delaySeconds());
        seconds.put(Kind.NEIGHBOUR, slow.neighbourSeconds());
        seconds.put(Kind.BACKLOG, slowerRuns ? 0 : ownQueue);
        seconds.put(Kind.OVERHEAD, slow.secondsIn(Stage.DECODE, Stage.TRANSPORT, Stage.ENCODE));
        double most = Collections.max(seconds.values());
        seconds.forEach((kind, spent) -> {
            double part = spent / slow.totalSeconds();
            if (part >= MIN_SHARE || spent == most) {
                String measured = "The " + Units.count(slow.requests(), "request") + " that took "
                        + Values.formatDuration(slow.atLeast()) + " or more spent " + Units.percent(part)
                        + " of their time, " + Units.seconds(spent / (double) slow.requests()) + " each, ";
                // A slow tail matters more than its size suggests, so it weighs at least as much as half the requests.
                addCause(kind, part * Math.max(0.5, evidence.shareOf(slow.requests())), measured);
            }
        });
    }

    /** Whether a request now holds a compute slot for three times as long as before, and for a millisecond more. */
    private boolean runsHaveSlowed() {
        WindowStats before = evidence.stats().recent().before();
        double earlier = before.slotSeconds() / (double) Math.max(1, before.requests(Outcome.OK));
        return before.requests(Outcome.OK) >= MIN_REQUESTS
                && earlier > 0
                && now.slotSeconds() / (double) Math.max(1, now.requests()) >= Math.max(3 * earlier, earlier + 0.001);
    }

    private void addCause(Kind kind, double share, String measured) {
        switch (kind) {
            case COMPUTE ->
                causes.add(new Cause(
                        kind,
                        share,
                        "Its own compute is slow.",
                        measured
                                + (runsHaveSlowed()
                                        ? "in the model's runs, which take longer than before, or waiting for them."
                                        : "in the model's run."),
                        "Send fewer rows in a request, make the model smaller, or give it more cores with "
                                + (evidence.isPython() ? "OMP_NUM_THREADS." : "--threads.")));
            case BATCH_DELAY -> causes.add(delay(share, measured + "waiting for company."));
            case NEIGHBOUR -> {
                Optional<String> name = evidence.neighbour().get();
                String mostly =
                        name.map(model -> ", mostly " + Text.quote(model)).orElse("");
                causes.add(neighbour(
                        name, share, measured + "waiting while other models had the compute slots" + mostly + "."));
            }
            case BACKLOG -> causes.add(backlog(share, measured + "waiting for its own earlier runs."));
            case SLOW_LOAD -> addLoadCause(share, measured + "waiting for a load. ");
            default -> addOverheadCause(share, measured + "being read, carried to the worker and written. ");
        }
    }

    private Cause delay(double share, String measured) {
        return new Cause(
                Kind.BATCH_DELAY,
                share,
                "Its requests wait for the batch delay.",
                measured + " Its max_batch_delay is "
                        + Values.formatDuration(evidence.leading().settings().maxBatchDelay()) + ".",
                "Lower max_batch_delay. At 0, requests still merge whenever they meet in the queue.");
    }

    private Cause backlog(double share, String measured) {
        Optional<Integer> limit = evidence.leading().settings().limits().maxConcurrency();
        return new Cause(
                Kind.BACKLOG,
                share,
                "Its requests queue behind each other: it has a backlog of its own.",
                measured
                        + (evidence.batchingOff().isEmpty() ? "" : " Batching is off: " + evidence.batchingOff() + "."),
                "It gets more than it can run. "
                        + (evidence.batchingOff().isEmpty()
                                ? "Raise max_batch_rows"
                                : "Let it be batched if its rows are independent")
                        + limit.map(runs -> ", raise its max_concurrency of " + runs)
                                .orElse("")
                        + ", or add cores with "
                        + (evidence.isPython() ? "--python-workers." : "--threads or --workers."));
    }

    private Cause neighbour(Optional<String> name, double share, String measured) {
        return new Cause(
                Kind.NEIGHBOUR,
                share,
                "Its requests are queued behind "
                        + name.map(model -> "its neighbour " + Text.quote(model))
                                .orElse("other models") + ".",
                measured,
                (evidence.isPython()
                                ? "Add slots with --python-workers."
                                : "Add slots with --threads, or part them with more --workers.")
                        + " `glasshive top --by compute` shows who uses the slots.",
                name.stream().toList());
    }

    /** Waits that a crash or the scheduler has caused are left to {@link FailureCauses}. */
    private void addLoadCause(double share, String measured) {
        Optional<Duration> download = evidence.dominantDownload();
        download.ifPresent(time -> causes.add(download(
                share, measured + "Its last download took " + Units.seconds((double) time.toMillis() / 1e3) + ".")));
        if (now.count(ModelOccurrence.RELOAD) > 0
                && now.count(ModelOccurrence.RELOAD) >= now.count(ModelOccurrence.LOSS)) {
            addEvictionCause(share, measured);
        } else if (download.isEmpty()
                && now.count(ModelOccurrence.LOSS) == 0
                && evidence.schedulerObjection().isEmpty()
                && evidence.statuses().stream()
                        .allMatch(status -> status.state().isReady())) {
            causes.add(new Cause(
                    Kind.SLOW_LOAD,
                    share,
                    "Its requests wait for it to load.",
                    measured + "It was loaded " + Units.count(now.count(ModelOccurrence.LOAD), "time") + ".",
                    "Set pinned: true in its model.yaml, so that it loads before it is asked for."));
        }
    }

    private static Cause download(double share, String measured) {
        return new Cause(
                Kind.DOWNLOAD,
                share,
                "Its requests wait for its files to be downloaded.",
                measured,
                "Set pinned: true in its model.yaml, or raise --cache-size if its files have been evicted. If all downloads are slow, check the store.");
    }

    private void addEvictionCause(double share, String measured) {
        Disruption why = evidence.lastEviction();
        List<String> others = why == Disruption.LEAK ? List.of() : evidence.evictors();
        String framework = Text.quote(evidence.subject().model().framework());
        String forWhom = why == Disruption.LEAK
                ? "because its own runs keep memory"
                : others.isEmpty()
                        ? "because the models take more memory than expected"
                        : "to make room for " + Text.quoteAll(others.subList(0, Math.min(3, others.size())))
                                + (others.size() > 3 ? " and others" : "");
        String advice = switch (why) {
            case LEAK -> "Look for what its code keeps from one call to the next, such as a cache without a limit.";
            case QUOTA ->
                "Raise the quota of " + framework
                        + " under frameworks in glasshive.yaml, or have it keep fewer models in use.";
            default -> "Raise --memory, or set pinned: true in its model.yaml.";
        };
        if (why == Disruption.QUOTA) {
            causes.add(new Cause(
                    Kind.QUOTA,
                    share,
                    "Its framework " + framework + " has used up its memory quota, so its models evict each other.",
                    "It was last evicted for another model of that framework, to keep within the quota.",
                    advice));
        }
        causes.add(new Cause(
                Kind.EVICTED,
                share,
                (now.count(ModelOccurrence.RELOAD) > 1
                                ? "It keeps being evicted and reloaded, "
                                : "It had to be reloaded after an eviction, ")
                        + forWhom + ".",
                measured + "It was reloaded " + Units.count(now.count(ModelOccurrence.RELOAD), "time") + ", and "
                        + evidence.outOf(now.count(ModelOccurrence.COLD_REQUEST)) + " found it cold.",
                advice,
                others));
    }

    private void addOverheadCause(double share, String measured) {
        double in = now.requestBytes() / (double) now.requests();
        double out = now.replyBytes() / (double) Math.max(1, now.requests(Outcome.OK));
        String sizes =
                measured + "A request has " + Units.bytes(in) + " on average, and a reply " + Units.bytes(out) + ".";
        causes.add(
                in + out >= LARGE_BYTES
                        ? new Cause(
                                Kind.LARGE_PAYLOADS,
                                share,
                                "Its payloads are large.",
                                sizes,
                                "Send binary tensors or use gRPC in place of JSON, and ask only for the outputs that are needed.")
                        : new Cause(
                                Kind.OVERHEAD,
                                share,
                                "Its time goes outside the model and its queues.",
                                sizes,
                                "The machine may be short of CPU, the server may have just started, or callers may send their bodies slowly."));
    }

    /** Explains the requests that are waiting now, which are in no history until they end. */
    private void addStuckQueueCause() {
        ModelGauges gauges = evidence.stats().gauges();
        String waiting = Units.count(gauges.waiting(), "request") + " waiting now, the oldest for "
                + Units.seconds(gauges.oldestWaitNanos() / 1e9) + ".";
        QueueBlocker blocker = evidence.stats().blocker().orElse(null);
        Cause cause;
        if (blocker == null && evidence.isDownloading()) {
            cause = download(1, waiting);
        } else if (blocker == null) {
            cause = new Cause(
                    Kind.SLOW_LOAD,
                    1,
                    "Its requests wait for it to load.",
                    waiting,
                    "`glasshive status` shows whether its worker is up.");
        } else if (blocker.delayed()) {
            cause = delay(1, waiting);
        } else if (blocker.neighbour().isPresent()) {
            String last = Text.quote(blocker.neighbour().get());
            cause = neighbour(blocker.neighbour(), 1, waiting + " The last to get a compute slot was " + last + ".");
        } else {
            cause = backlog(1, waiting);
        }
        if (!has(cause.kind())) {
            causes.add(cause);
        }
    }

    private boolean has(Kind kind) {
        return causes.stream().anyMatch(cause -> cause.kind() == kind);
    }
}
