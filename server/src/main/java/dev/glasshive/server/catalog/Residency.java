package dev.glasshive.server.catalog;

import dev.glasshive.server.batching.BatchQueue;
import dev.glasshive.server.batching.FileRecord;
import dev.glasshive.server.batching.Job;
import dev.glasshive.server.batching.MergePolicy;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.settings.ModelSettings;
import dev.glasshive.server.workers.ModelCopy;
import dev.glasshive.server.workers.ModelHost;
import dev.glasshive.server.workers.Placement;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One time that a version's file is in memory: its queue, and the copies that come and go behind it. */
final class Residency implements BatchQueue.Owner {
    private static final Logger LOG = LoggerFactory.getLogger(Residency.class);

    final BatchQueue queue;

    private final ModelVersion version;
    private final ModelSource source;
    private final ModelCopy first;

    /** While a further copy is on its way, and for good once one has failed. */
    private final AtomicBoolean spreadingBarred = new AtomicBoolean();

    private volatile boolean retired;

    Residency(ModelVersion version, ModelSource source, ModelCopy first, FileRecord file) {
        this.version = version;
        this.source = source;
        this.first = first;
        this.queue = new BatchQueue(version.hosting.dispatcher(), source, first, file, version.meters, this);
    }

    /** Call this without the version's lock, once the version sends its calls here. */
    void begin() {
        int workers = version.hosting.workers();
        if (source.settings().replicas() > workers) {
            version.warnings.accept(
                    "replicas is " + source.settings().replicas() + ", but --workers allows only " + workers);
        }
        MergePolicy policy = queue.policy();
        if (policy.mode() == ModelSettings.Batching.AUTO
                && first.facts().mergeHazard().isPresent()) {
            version.warnings.accept("batching is off, because " + policy.reasonOff());
        }
        keep(first);
    }

    /** The version sends no more calls here. Those that it has sent still run. */
    void retire() {
        retired = true;
        queue.retire();
    }

    @Override
    public void retry(Job job) {
        version.submit(job.call(), job);
    }

    @Override
    public void backlogged() {
        spread(Placement.Need.BACKLOG);
    }

    @Override
    public void quarantine(String reason) {
        version.quarantine(first.facts().stamp(), reason);
    }

    private void keep(ModelCopy copy) {
        copy.lost().thenRun(() -> {
            if (queue.copies().remove(copy)) {
                version.lose(this);
                queue.evacuate();
            } else {
                keepReplicas();
            }
        });
        keepReplicas();
    }

    private void keepReplicas() {
        if (queue.copies().holders().size() < source.settings().replicas()) {
            spread(Placement.Need.REQUIRED);
        }
    }

    private void spread(Placement.Need need) {
        Set<Integer> holders = queue.copies().holders();
        if (retired || holders.size() >= version.hosting.workers() || !spreadingBarred.compareAndSet(false, true)) {
            return;
        }
        version.place(source, holders, need).whenComplete((placed, failure) -> {
            if (failure != null) {
                stopSpreading(ModelHost.describe(ModelVersion.unwrap(failure)));
            } else if (placed.isEmpty()) {
                spreadingBarred.set(false);
            } else {
                adopt(placed.get());
            }
        });
    }

    private void adopt(ModelCopy copy) {
        // Copies of different files would give different answers under one name.
        boolean same = copy.facts().stamp().equals(first.facts().stamp());
        if (same && queue.copies().add(copy)) {
            spreadingBarred.set(false);
            keep(copy);
            return;
        }
        copy.release();
        if (!same) {
            stopSpreading("its file has changed since it was loaded");
        }
    }

    private void stopSpreading(String why) {
        LOG.warn("{} gets no further copy until it is loaded again: {}", source.title(), why);
    }
}
