package dev.glasshive.cluster;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.glasshive.cluster.wire.Notice;
import dev.glasshive.cluster.wire.Notices;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Presence;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/** Takes evictions and failures to the other nodes' streams of events, through one key in etcd that each batch replaces. */
final class NoticeExchange {
    private static final int MAX_WAITING = 10_000;
    /** With its reasons shortened, a batch stays under etcd's limit on a request. */
    private static final int MAX_BATCH = 150;

    private final Node node;
    private final Executor thread;
    /** The last batch that each node has posted, which comes twice if its write had no answer. Guarded by the watch's lock. */
    private final Map<String, Long> heard = new HashMap<>();

    // Guarded by this object's lock.
    private final Deque<Notice> waiting = new ArrayDeque<>();
    private boolean posting;
    private boolean closed;

    NoticeExchange(Node node, Executor thread) {
        this.node = node;
        this.thread = thread;
    }

    synchronized void announce(VersionKey version, ReplicaNotice event) {
        Notice notice = write(event).setKey(Keys.of(version)).build();
        if (waiting.size() == MAX_WAITING) {
            waiting.clear();
            waiting.add(Notice.newBuilder().setKind(Notice.Kind.GAP).build());
        }
        waiting.add(notice.toBuilder()
                .setReason(Text.shorten(notice.getReason(), Keys.LONGEST_REASON))
                .build());
        if (!posting) {
            posting = true;
            node.joined.thenRunAsync(this::post, thread);
        }
    }

    /** Under the watch's lock. */
    void hear(String from, Optional<String> value) {
        if (value.isEmpty()) {
            heard.remove(from);
            return;
        }
        Notices batch;
        try {
            batch = Notices.parseFrom(Base64.getDecoder().decode(value.get()));
        } catch (InvalidProtocolBufferException | IllegalArgumentException e) {
            node.events.gap("the events of the node " + Text.quote(from) + " cannot be read");
            return;
        }
        if (Objects.equals(heard.put(from, batch.getId()), batch.getId())) {
            return;
        }
        for (Notice notice : batch.getNoticesList()) {
            if (notice.getKind() == Notice.Kind.GAP) {
                node.events.gap("the node " + Text.quote(from) + " has dropped events while etcd was away");
            } else {
                node.catalog
                        .lookUp(Keys.read(notice.getKey()))
                        .ifPresent(version -> new Presence(version).onNotice(from, read(notice)));
            }
        }
    }

    synchronized void close() {
        closed = true;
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
                new ReplicaNotice.Failed(
                        notice.getReason(),
                        Stream.of(ModelState.values())
                                .filter(state -> state.name().equals(notice.getState()))
                                .findAny());
        };
    }

    private void post() {
        for (Notices batch = next(); batch.getNoticesCount() > 0; batch = next()) {
            String value = Base64.getEncoder().encodeToString(batch.toByteArray());
            boolean posted = false;
            while (!posted && !isClosed()) {
                posted = node.tryToPut(Keys.NOTICES + node.id(), value);
                // Also after a success, so that a flood comes in few batches.
                node.etcd.pause();
            }
        }
    }

    private synchronized boolean isClosed() {
        return closed;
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
