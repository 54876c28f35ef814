package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What checks have shown about merging for one model file. It outlives the file's loaded copies. Thread-safe.
 *
 * <p>One difference condemns the whole file, but trust reaches only as far as the evidence: to requests with the same
 * inputs and ranks, in which only those inputs vary that have varied in checks.
 */
public final class MergeVerdict {
    private static final Logger LOG = LoggerFactory.getLogger(MergeVerdict.class);

    /** Checks in which an input varied that must agree before it may vary in a merged run. */
    private static final int FIRST_CHECKS = 4;

    /** Merged batches between later checks; the gap doubles from the first to the second. */
    private static final int SHORTEST_GAP = 16;

    private static final int LONGEST_GAP = 1024;

    /** Requests of further forms are never merged. */
    private static final int MAX_FORMS = 16;

    private static final int MAX_UNEXPLAINED_CRASHES = 3;

    /** What to do with a batch. */
    enum Standing {
        TRUSTED,
        /** Trusted, but its turn has come to be checked. */
        SAMPLED,
        UNPROVEN
    }

    /** The evidence for requests with one set of inputs and ranks. */
    private static final class Form {
        final List<String> names;
        final int[] ranks;
        final int[] agreements;
        long largestChecked;

        Form(List<Tensor> inputs) {
            names = inputs.stream().map(Tensor::name).toList();
            ranks = inputs.stream().mapToInt(Tensor::rank).toArray();
            agreements = new int[ranks.length];
        }

        boolean fits(List<Tensor> inputs) {
            boolean fits = inputs.size() == ranks.length;
            for (int i = 0; fits && i < ranks.length; i++) {
                fits = inputs.get(i).rank() == ranks[i] && inputs.get(i).name().equals(names.get(i));
            }
            return fits;
        }

        boolean isTrusted() {
            for (int count : agreements) {
                if (count >= FIRST_CHECKS) {
                    return true;
                }
            }
            return false;
        }
    }

    private final String title;
    private final List<Form> forms = new ArrayList<>(1);
    private int gap = SHORTEST_GAP;
    private int untilSample = SHORTEST_GAP;
    private @Nullable WorkerLoss lastCrash;
    private int unexplainedCrashes;
    private volatile @Nullable String objection;

    public MergeVerdict(String title) {
        this.title = title;
    }

    /** Why requests must not be merged; null while nothing speaks against it. */
    @Nullable
    String objection() {
        return objection;
    }

    synchronized boolean isTrusted() {
        return forms.stream().anyMatch(Form::isTrusted);
    }

    /** Judges a batch, and counts it towards the next sample. Some models mix rows only in large batches. */
    synchronized Standing judge(List<InferenceRequest> requests, long rows) {
        Form form = find(requests.get(0).inputs());
        if (form == null || !form.isTrusted() || rows > 2 * form.largestChecked) {
            return Standing.UNPROVEN;
        }
        for (int input = 0; input < form.agreements.length; input++) {
            if (form.agreements[input] < FIRST_CHECKS && Tolerance.varies(requests, input)) {
                return Standing.UNPROVEN;
            }
        }
        if (--untilSample > 0) {
            return Standing.TRUSTED;
        }
        untilSample = gap;
        return Standing.SAMPLED;
    }

    /** Takes a check that agreed, and in which the inputs at these positions varied. */
    synchronized void agreed(List<Tensor> inputs, int[] varied, long rows, boolean sample) {
        if (sample) {
            gap = Math.min(2 * gap, LONGEST_GAP);
            untilSample = gap;
        }
        Form form = find(inputs);
        if (form == null && forms.size() < MAX_FORMS) {
            form = new Form(inputs);
            forms.add(form);
        }
        if (form != null) {
            for (int input : varied) {
                form.agreements[input] = Math.min(FIRST_CHECKS, form.agreements[input] + 1);
            }
            form.largestChecked = Math.max(form.largestChecked, rows);
        }
    }

    /** A merged run was under way when its worker died. Crashes that no single request repeats may come of merging. */
    synchronized void noteLoss(WorkerLoss loss) {
        if (loss.involvement() != WorkerLoss.Involvement.CRASH || loss.equals(lastCrash)) {
            return;
        }
        unexplainedCrashes = lastCrash != null && lastCrash.era() == loss.era() ? unexplainedCrashes + 1 : 1;
        lastCrash = loss;
        if (unexplainedCrashes >= MAX_UNEXPLAINED_CRASHES) {
            object("its merged runs were under way in " + unexplainedCrashes
                    + " crashes that no request repeated alone");
        }
    }

    synchronized void object(String reason) {
        if (objection == null) {
            objection = reason;
            LOG.warn("{}: batching is switched off, because {}", title, reason);
        }
    }

    private @Nullable Form find(List<Tensor> inputs) {
        for (Form form : forms) {
            if (form.fits(inputs)) {
                return form;
            }
        }
        return null;
    }
}
