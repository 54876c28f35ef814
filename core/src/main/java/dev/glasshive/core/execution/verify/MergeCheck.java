package dev.glasshive.core.execution.verify;

import dev.glasshive.common.Text;
import dev.glasshive.core.execution.Rows;
import dev.glasshive.core.request.Elements;
import dev.glasshive.core.request.RequestForm;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One comparison of a merged run with single ones. Its members first run singly, and their callers are answered from
 * those runs. Then the members that succeeded run merged.
 *
 * <p>Not thread-safe: members report under the dispatcher's lock, and only then does the merged run use it.
 */
public final class MergeCheck {
    /** The outputs kept for comparing are outside the buffer budget, so they have a limit of their own. */
    private static final long MAX_KEPT_BYTES = 64 << 20;

    private final List<InferenceRequest> requests = new ArrayList<>();
    private final List<Answer> singleAnswers = new ArrayList<>();
    private final MergeVerdict verdict;
    private final Signature signature;
    private final RequestForm form;
    private final long timeoutNanos;
    private final long plannedRows;
    private final boolean sample;
    private long keptBytes;
    private int awaited;
    private boolean outputsTooLarge;
    private boolean inconclusive;
    private int[] varied = {};

    /** What a single run has given: its outputs, and the parameters of its reply as a whole. */
    public record Answer(List<Tensor> outputs, Map<String, Object> parameters) {}

    /**
     * Begins a check.
     *
     * @param members how many requests it waits for
     * @param plannedRows their rows in all
     * @param sample whether the batch is trusted already, and is checked as a periodic sample
     */
    public MergeCheck(
            MergeVerdict verdict,
            Signature signature,
            RequestForm form,
            int members,
            long plannedRows,
            long timeoutNanos,
            boolean sample) {
        this.verdict = verdict;
        this.signature = signature;
        this.form = form;
        this.awaited = members;
        this.plannedRows = plannedRows;
        this.timeoutNanos = timeoutNanos;
        this.sample = sample;
    }

    /** Keeps the answer of a member's single run, which is null if it had none. It reads no tensor's data. */
    public void report(InferenceRequest member, @Nullable Answer answer) {
        awaited--;
        if (answer != null) {
            keptBytes += Elements.replyBytes(answer.outputs, answer.parameters);
            outputsTooLarge = keptBytes > MAX_KEPT_BYTES;
            if (!outputsTooLarge) {
                requests.add(member);
                singleAnswers.add(answer);
            }
        }
    }

    public boolean hasAllReports() {
        return awaited == 0;
    }

    /** The timeout of the merged run, which is the longest of its members'. */
    public long timeoutNanos() {
        return timeoutNanos;
    }

    /**
     * Joins the members that succeeded. Returns null if they are too few or too similar to prove anything by a merged
     * run. Of identical members only one is taken, as in the run that they would share.
     *
     * @param outputNames all outputs of a fixed signature. A check of an open one covers those that its members ask for
     */
    public @Nullable InferenceRequest merged(List<String> outputNames) {
        if (requests.size() > 1) {
            varied = IntStream.range(0, requests.get(0).inputs().size())
                    .filter(input -> Tolerance.varies(requests, input))
                    .toArray();
        }
        if (varied.length == 0 && (requests.size() < 2 || !Rows.areIdentical(requests))) {
            return null;
        }
        List<InferenceRequest> run = varied.length == 0 ? requests.subList(0, 1) : requests;
        return form.isOpen() ? Rows.joinOpen(run) : new InferenceRequest(Rows.join(run), outputNames);
    }

    public void compare(List<Tensor> outputs, Map<String, Object> parameters) {
        if (varied.length == 0) {
            compareRepetitions(new Answer(outputs, parameters));
            return;
        }
        long[] rows = requests.stream()
                .mapToLong(request -> request.inputs().get(0).dimension(0))
                .toArray();
        String difference = Rows.mismatch(outputs, rows);
        if (difference == null) {
            difference = firstDifference(outputs, parameters, Rows.split(outputs, rows));
        }
        if (difference == null && !inconclusive) {
            // The planned rows count, or a model with large outputs would never be trusted with its usual batch size.
            long checked = outputsTooLarge ? plannedRows : Arrays.stream(rows).sum();
            verdict.agreed(form, requests.get(0).inputs(), varied, checked, sample);
        } else if (difference != null) {
            verdict.disable(difference);
        }
    }

    /** Only equal bits earn trust. A difference within the tolerance may be rounding, so it does not rule out merging. */
    private void compareRepetitions(Answer shared) {
        if (singleAnswers.stream().allMatch(shared::equals)) {
            verdict.repeated(form, requests.get(0).inputs(), sample);
        } else if (firstDifference(
                        shared.outputs, shared.parameters, Collections.nCopies(singleAnswers.size(), shared.outputs))
                != null) {
            verdict.disable("identical requests get other answers alone than in a shared run");
        }
    }

    private static List<String> headsOf(List<Tensor> outputs) {
        return outputs.stream()
                .map(output -> output.name() + " " + output.type()
                        + (output.parameters().isEmpty() ? "" : " " + output.parameters()))
                .toList();
    }

    private @Nullable String firstDifference(
            List<Tensor> outputs, Map<String, Object> parameters, List<List<Tensor>> shares) {
        // A model with an open signature can choose its outputs by the data.
        for (Answer alone : singleAnswers) {
            if (!alone.parameters.equals(parameters)) {
                return "the reply's parameters are " + Text.quote(alone.parameters.toString()) + " alone and "
                        + Text.quote(parameters.toString()) + " in a batch";
            }
            if (!headsOf(alone.outputs).equals(headsOf(outputs))) {
                return "the outputs are " + Text.quoteAll(headsOf(alone.outputs)) + " alone and "
                        + Text.quoteAll(headsOf(outputs)) + " in a batch";
            }
        }
        for (int output = 0; output < outputs.size(); output++) {
            double scale = Tolerance.scale(outputs.get(output));
            for (int i = 0; i < shares.size(); i++) {
                String difference = Tolerance.difference(
                        singleAnswers.get(i).outputs.get(output), shares.get(i).get(output), scale);
                // A request with a near tie is never answered from a merged run, so its label is no evidence.
                boolean nearTie = difference != null
                        && !outputs.get(output).type().isFloatingPoint()
                        && NearTies.couldChangeLabel(signature, shares.get(i));
                inconclusive |= nearTie;
                if (difference != null && !nearTie) {
                    return difference;
                }
            }
        }
        return null;
    }
}
