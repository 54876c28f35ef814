package dev.glasshive.core.execution.verify;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.Rows;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.request.RequestForm;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What checks have shown about merging for one model file. It is kept when the file is unloaded. Thread-safe.
 *
 * <p>One difference switches merging off for the whole file. Trust reaches only as far as the evidence: to requests
 * with the same inputs and ranks, or for an open signature the same {@link RequestForm}, in which only those inputs vary that have varied in checks.
 * Identical requests cannot show that merging is safe. They can show that the model repeats its answers, and then
 * identical requests share the run of one of them.
 */
public final class MergeVerdict {
    private static final Logger LOG = LoggerFactory.getLogger(MergeVerdict.class);

    /** An input may vary in a merged run once it has varied in this many checks that agreed. */
    private static final int FIRST_CHECKS = 4;

    /** The number of merged batches between later checks starts at this, and doubles up to {@link #LONGEST_GAP}. */
    private static final int SHORTEST_GAP = 16;

    private static final int LONGEST_GAP = 1024;

    /** Evidence is kept for this many forms of request. Requests of any further form are never merged. */
    private static final int MAX_FORMS = 16;

    /** Callers can make up any number of forms for an open signature, so there a new one replaces the longest unused. */
    private static final int MAX_OPEN_FORMS = 64;

    private static final int MAX_UNEXPLAINED_CRASHES = 3;

    /**
     * Permission to merge a batch.
     *
     * @param constantInputs the positions of the inputs that must not vary within the batch, because too few checks
     *     have seen them vary
     * @param identicalOnly whether the requests must be identical, in which case one runs and all get its answer
     */
    public record Trust(List<Integer> constantInputs, boolean identicalOnly) {
        public static final Trust UNCONDITIONAL = new Trust(List.of(), false);
        private static final Trust IDENTICAL_ONLY = new Trust(List.of(), true);

        public boolean isUnconditional() {
            return constantInputs.isEmpty() && !identicalOnly;
        }

        /** Whether the requests meet the condition. This reads their data, so the caller should hold no lock. */
        public boolean covers(List<InferenceRequest> requests) {
            for (int input : constantInputs) {
                if (Tolerance.varies(requests, input)) {
                    return false;
                }
            }
            return !identicalOnly || Rows.areIdentical(requests);
        }
    }

    /** The evidence for requests with one set of inputs and ranks. */
    private static final class Form {
        final RequestForm key;

        /** Empty for an open signature, whose key covers the names. */
        final List<String> names;

        final int[] ranks;
        final int[] agreements;
        long largestChecked;
        long lastUse;
        /** The checks in which identical requests got identical answers. */
        int repetitions;

        /** Null until one input has varied in enough checks. */
        @Nullable
        Trust trust;

        Form(RequestForm key, List<Tensor> inputs) {
            this.key = key;
            names = key.isOpen() ? List.of() : inputs.stream().map(Tensor::name).toList();
            ranks = inputs.stream().mapToInt(Tensor::rank).toArray();
            agreements = new int[ranks.length];
        }

        boolean fits(RequestForm other, List<Tensor> inputs) {
            if (key.isOpen() || other.isOpen()) {
                return key.equals(other);
            }
            boolean fits = inputs.size() == ranks.length;
            for (int i = 0; fits && i < ranks.length; i++) {
                fits = inputs.get(i).rank() == ranks[i] && inputs.get(i).name().equals(names.get(i));
            }
            return fits;
        }

        void addAgreement(int[] varied, long rows) {
            for (int input : varied) {
                agreements[input] = Math.min(FIRST_CHECKS, agreements[input] + 1);
            }
            largestChecked = Math.max(largestChecked, rows);
            List<Integer> unproven = IntStream.range(0, agreements.length)
                    .filter(input -> agreements[input] < FIRST_CHECKS)
                    .boxed()
                    .toList();
            trust = unproven.size() < agreements.length ? new Trust(unproven, false) : null;
        }
    }

    private final String title;

    @GuardedBy("this")
    private final List<Form> forms = new ArrayList<>(1);

    @GuardedBy("this")
    private long uses;

    @GuardedBy("this")
    private int gap = SHORTEST_GAP;

    @GuardedBy("this")
    private int untilSample = SHORTEST_GAP;

    @GuardedBy("this")
    private @Nullable WorkerLoss lastCrash;

    @GuardedBy("this")
    private int unexplainedCrashes;

    private final AtomicReference<@Nullable String> disabledReason = new AtomicReference<>();

    public MergeVerdict(String title) {
        this.title = title;
    }

    /** Why requests must not be merged, or null while nothing speaks against it. */
    @Nullable
    String disabledReason() {
        return disabledReason.get();
    }

    synchronized boolean isTrusted() {
        return forms.stream().anyMatch(form -> form.trust != null);
    }

    /**
     * Returns how far a batch of requests with inputs like these may be merged, or null if it needs a check. Some
     * models mix rows only in large batches, so trust ends at twice the rows that have been checked.
     */
    public synchronized @Nullable Trust trustFor(RequestForm key, List<Tensor> inputs, long rows) {
        Form form = find(key, inputs);
        if (form == null) {
            return null;
        }
        if (form.trust != null && rows <= 2 * form.largestChecked) {
            return form.trust;
        }
        return form.repetitions == FIRST_CHECKS ? Trust.IDENTICAL_ONLY : null;
    }

    /** Counts a trusted batch, and returns true if it is its turn to be checked all the same. */
    public synchronized boolean countTowardsSample() {
        if (--untilSample > 0) {
            return false;
        }
        untilSample = gap;
        return true;
    }

    /** Records a check that agreed, and in which the inputs at the positions {@code varied} varied. */
    synchronized void agreed(RequestForm key, List<Tensor> inputs, int[] varied, long rows, boolean sample) {
        Form form = countCheck(key, inputs, sample);
        if (form != null) {
            form.addAgreement(varied, rows);
        }
    }

    /** Records a check in which identical requests got identical answers. */
    synchronized void repeated(RequestForm key, List<Tensor> inputs, boolean sample) {
        Form form = countCheck(key, inputs, sample);
        if (form != null) {
            form.repetitions = Math.min(FIRST_CHECKS, form.repetitions + 1);
        }
    }

    /** Returns the form that takes the check's evidence, or null if there is no room for another. */
    @GuardedBy("this")
    private @Nullable Form countCheck(RequestForm key, List<Tensor> inputs, boolean sample) {
        if (sample) {
            gap = Math.min(2 * gap, LONGEST_GAP);
            untilSample = gap;
        }
        Form form = find(key, inputs);
        if (form == null && forms.size() == MAX_OPEN_FORMS) {
            forms.remove(Collections.min(forms, Comparator.comparingLong(known -> known.lastUse)));
        }
        if (form == null && (key.isOpen() || forms.size() < MAX_FORMS)) {
            form = new Form(key, inputs);
            form.lastUse = ++uses;
            forms.add(form);
        }
        return form;
    }

    /** Records that a worker died during a merged run. Crashes that no single request repeats may be due to merging. */
    public void recordLoss(WorkerLoss loss) {
        int crashes;
        synchronized (this) {
            if (loss.involvement() != WorkerLoss.Involvement.CRASH || loss.equals(lastCrash)) {
                return;
            }
            crashes = lastCrash != null && lastCrash.epoch() == loss.epoch() ? unexplainedCrashes + 1 : 1;
            unexplainedCrashes = crashes;
            lastCrash = loss;
        }
        if (crashes >= MAX_UNEXPLAINED_CRASHES) {
            disable("its merged runs were under way in " + crashes + " crashes that no request repeated alone");
        }
    }

    /** Switches merging off for this file. The first reason stays. */
    public void disable(String reason) {
        if (disabledReason.compareAndSet(null, reason)) {
            LOG.warn("{}: batching is switched off, because {}", title, reason);
        }
    }

    @GuardedBy("this")
    private @Nullable Form find(RequestForm key, List<Tensor> inputs) {
        for (Form form : forms) {
            if (form.fits(key, inputs)) {
                form.lastUse = ++uses;
                return form;
            }
        }
        return null;
    }
}
