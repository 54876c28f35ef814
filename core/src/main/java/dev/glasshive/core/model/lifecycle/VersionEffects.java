package dev.glasshive.core.model.lifecycle;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.ServingVersion;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.Owner;
import org.jspecify.annotations.Nullable;

/**
 * What a transition can ask to have done for one version. The calls are made after the new snapshot is visible, in
 * order, and outside the model's lock. None blocks; each that starts something ends it with an event.
 */
public interface VersionEffects {
    /** Asks the cluster for a node. Ends with {@link VersionEvent.Located} or {@link VersionEvent.LoadFailed}. */
    void locate(Load load);

    /** Loads on this node. Ends with {@link VersionEvent.LoadSucceeded} or {@link VersionEvent.LoadFailed}. */
    void load(Load load);

    /** Ends with {@link VersionEvent.Inspected}. */
    void inspect(VersionEvent.FilesChanged change);

    /** Ends with {@link VersionEvent.Recheck}. */
    void setTimer(long nanos);

    /** Takes back the replicas that the scheduler has yet to place. */
    void withdraw(String why);

    /** Has the scheduler try the loads that wait at its gate again. */
    void retryHeld();

    /** Submits the waiting requests again. Only then does {@code fresh}, if there is one, become evictable. */
    void resumeWaiters(@Nullable ServingVersion fresh);

    void refuseWaiters(Refusal refusal);

    /** The version has come into memory (1) or left it (-1). */
    void countLoaded(int change);

    /** The source or the owner may have changed, and with it the labels of the version's metrics. */
    void relabelMetrics();

    /** What this node holds of the version may have changed. */
    void notifyCluster();

    void addHistory(PlacementHistory.Kind kind, String reason);

    /** {@code owner} is null for the operator. */
    void announceState(@Nullable Owner owner, ModelStatus status);

    /** The version has left this owner. */
    void announceGone(@Nullable Owner owner, String state, String reason);

    /** Logs a failure that every node sees for itself, and publishes it. */
    void reportBroken(ModelStatus failure);

    /** As {@link #reportBroken}, and notifies the other nodes. {@code isStatus} says whether the version is left so. */
    void reportFailure(ModelStatus failure, boolean isStatus);
}
