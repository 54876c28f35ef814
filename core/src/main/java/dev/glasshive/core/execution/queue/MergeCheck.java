package dev.glasshive.core.execution.queue;

import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One comparison of a merged run with single ones. Its members run singly first, and their callers are answered from
 * that; then a {@link CheckRun} merges those that succeeded.
 */
final class MergeCheck {
    /** The outputs kept for comparing are outside the buffer budget, so they have a limit of their own. */
    private static final long MAX_KEPT_BYTES = 4 * BatchPlanner.MAX_BATCH_BYTES;

    // Filled under the dispatcher's lock, and read only after the last member has reported.
    private final List<InferenceRequest> requests = new ArrayList<>();
    private final List<List<Tensor>> singleOutputs = new ArrayList<>();
    private final BatchQueue queue;
    private final long allowedNanos;
    private final long plannedRows;
    private final boolean sample;
    private long keptBytes;
    private int awaited;
    private boolean outputsTooLarge;
    private boolean inconclusive;
    private int[] varied = {};

    MergeCheck(BatchQueue queue, BatchPlanner.Batch members, boolean sample) {
        this.queue = queue;
        this.allowedNanos = members.jobs().stream()
                .mapToLong(job -> job.call.deadlineNanos() - job.arrivalNanos)
                .max()
                .orElse(0);
        this.awaited = members.jobs().size();
        this.plannedRows = members.rows();
        this.sample = sample;
    }

    /** Takes a member's single result, or null if it has none. */
    void report(Job member, @Nullable List<Tensor> outputs) {
        awaited--;
        if (outputs != null) {
            keptBytes += Elements.totalBytes(outputs);
            outputsTooLarge = keptBytes > MAX_KEPT_BYTES;
            if (!outputsTooLarge) {
                requests.add(member.request);
                singleOutputs.add(outputs);
            }
        }
    }

    boolean hasAllReports() {
        return awaited == 0;
    }

    /** As long as the most patient of its members would have waited. */
    long allowedNanos() {
        return allowedNanos;
    }

    /** Null if the members that succeeded cannot show anything. */
    @Nullable
    InferenceRequest merged() {
        if (requests.size() > 1) {
            varied = IntStream.range(0, requests.get(0).inputs().size())
                    .filter(input -> Tolerance.varies(requests, input))
                    .toArray();
        }
        return varied.length > 0 ? new InferenceRequest(Rows.join(requests), queue.outputNames) : null;
    }

    void judge(List<Tensor> outputs) {
        long[] rows = requests.stream()
                .mapToLong(request -> request.inputs().get(0).dimension(0))
                .toArray();
        String difference = Rows.mismatch(outputs, rows);
        if (difference == null) {
            difference = firstDifference(outputs, Rows.split(outputs, rows));
        }
        if (difference == null && !inconclusive) {
            // Or else a model with large outputs would never get past checking its usual batch size.
            long checked = outputsTooLarge ? plannedRows : Arrays.stream(rows).sum();
            queue.policy.verdict().agreed(requests.get(0).inputs(), varied, checked, sample);
        } else if (difference != null) {
            queue.policy.verdict().object(difference);
        }
    }

    private @Nullable String firstDifference(List<Tensor> outputs, List<List<Tensor>> shares) {
        for (int output = 0; output < outputs.size(); output++) {
            double scale = Tolerance.scale(outputs.get(output));
            for (int i = 0; i < shares.size(); i++) {
                String difference = Tolerance.difference(
                        singleOutputs.get(i).get(output), shares.get(i).get(output), scale);
                // A merged run never answers such a request, so its label says nothing either way.
                boolean tipped = difference != null
                        && !outputs.get(output).type().isFloatingPoint()
                        && NearTies.couldTipALabel(queue.signature(), shares.get(i));
                inconclusive |= tipped;
                if (difference != null && !tipped) {
                    return difference;
                }
            }
        }
        return null;
    }
}
