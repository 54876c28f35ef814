package dev.glasshive.cluster.reporting;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.membership.Lease;
import dev.glasshive.cluster.protocol.ClusterKeys;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.wire.Notice;
import dev.glasshive.cluster.wire.Notices;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import dev.glasshive.core.tenant.event.EventBus;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Carries evictions and failures to the other nodes' event streams. Each node has one key in etcd, which each of its
 * batches replaces.
 */
public final class NoticeExchange {
    private static final int MAX_WAITING = 10_000;
    /** With its reasons shortened, a batch stays under etcd's limit on a request. */
    private static final int MAX_BATCH = 150;

    private final String selfId;
    private final Etcd etcd;
    private final Lease lease;
    private final Catalog catalog;
    private final EventBus events;
    private final ExecutorService thread = Threads.pool("notices", 1);
    /** The id of each node's last batch. A batch arrives twice if its writer got no answer and wrote it again. */
    private final Map<String, Long> lastBatchIds = new ConcurrentHashMap<>();

    /** No model is called under this object's lock, so {@link #announce} may be called under any other. */
    @GuardedBy("this")
    private final Deque<Notice> waiting = new ArrayDeque<>();

    /** True at first, so that notices wait for {@link #start}. */
    @GuardedBy("this")
    private boolean posting = true;

    private volatile boolean closed;

    public NoticeExchange(String selfId, Etcd etcd, Lease lease, Catalog catalog, EventBus events) {
        this.selfId = selfId;
        this.etcd = etcd;
        this.lease = lease;
        this.catalog = catalog;
        this.events = events;
    }

    /** Begins to post, once this node has joined the cluster. */
    public void start() {
        thread.execute(this::post);
    }

    public synchronized void announce(VersionKey version, ReplicaNotice event) {
        if (waiting.size() == MAX_WAITING) {
            waiting.clear();
            waiting.add(Notice.newBuilder().setKind(Notice.Kind.GAP).build());
        }
        Notice.Builder notice = write(event);
        waiting.add(notice.setKey(Envelope.write(version))
                .setReason(Text.shorten(notice.getReason(), ClusterKeys.MAX_REASON_CHARS))
                .build());
        if (!posting) {
            posting = true;
            thread.execute(this::post);
        }
    }

    /**
     * Takes another node's key, which is empty once deleted. Kinds of notice that only a later release knows are
     * skipped.
     */
    public void onBatch(String from, Optional<String> value) {
        if (value.isEmpty()) {
            lastBatchIds.remove(from);
            return;
        }
        Notices batch;
        try {
            batch = Notices.parseFrom(Base64.getDecoder().decode(value.get()));
        } catch (InvalidProtocolBufferException | IllegalArgumentException e) {
            events.gap("the events of the node " + Text.quote(from) + " cannot be read");
            return;
        }
        if (Objects.equals(lastBatchIds.put(from, batch.getId()), batch.getId())) {
            return;
        }
        for (Notice notice : batch.getNoticesList()) {
            if (notice.getKind() == Notice.Kind.GAP) {
                events.gap("the node " + Text.quote(from) + " has dropped events while etcd was away");
            } else if (notice.getKind() != Notice.Kind.UNRECOGNIZED) {
                catalog.lookUp(Envelope.read(notice.getKey()))
                        .ifPresent(version -> new ClusterVersionView(version).onNotice(from, read(notice)));
            }
        }
    }

    public void onHistoryLost() {
        events.gap("etcd has dropped changes before this node read them");
    }

    public void close() {
        closed = true;
        thread.shutdown();
    }

    private static Notice.Builder write(ReplicaNotice notice) {
        Notice.Builder message = Notice.newBuilder();
        if (notice instanceof ReplicaNotice.Evicted evicted) {
            message.setKind(Notice.Kind.EVICTED)
                    .setWorker(evicted.worker())
                    .setReason(evicted.reason())
                    .setForModel(evicted.forModel());
        } else if (notice instanceof ReplicaNotice.Failed failed) {
            message.setKind(Notice.Kind.FAILED)
                    .setReason(failed.reason())
                    .setState(failed.state().map(ModelState::name).orElse(""));
        } else if (notice instanceof ReplicaNotice.Blamed blamed) {
            message.setKind(Notice.Kind.BLAMED).setReason(blamed.payloadHash());
        }
        return message;
    }

    private static ReplicaNotice read(Notice notice) {
        return switch (notice.getKind()) {
            case EVICTED -> new ReplicaNotice.Evicted(notice.getWorker(), notice.getReason(), notice.getForModel());
            case BLAMED -> new ReplicaNotice.Blamed(notice.getReason());
            default ->
                new ReplicaNotice.Failed(notice.getReason(), Envelope.byName(ModelState.class, notice.getState()));
        };
    }

    private void post() {
        for (Notices batch = next(); batch.getNoticesCount() > 0; batch = next()) {
            String value = Base64.getEncoder().encodeToString(batch.toByteArray());
            boolean posted = false;
            while (!posted && !closed) {
                posted = lease.tryToPut(ClusterKeys.NOTICES + selfId, value);
                // The pause also follows a success, so that a flood of notices is written in few batches.
                etcd.pause();
            }
        }
    }

    private synchronized Notices next() {
        Notices.Builder batch =
                Notices.newBuilder().setId(ThreadLocalRandom.current().nextLong());
        while (!waiting.isEmpty() && batch.getNoticesCount() < MAX_BATCH) {
            batch.addNotices(waiting.remove());
        }
        posting = batch.getNoticesCount() > 0;
        return batch.build();
    }
}
