package dev.glasshive.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.glasshive.common.Text;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.OutgoingCall;
import dev.glasshive.rpc.Peer;
import dev.glasshive.rpc.RpcException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The way to one node. It connects when it is first needed. Tensors have connections of their own, so that a ping waits
 * behind none. A node that has calls to answer and misses a ping is lost, which ends those calls, until it answers again.
 */
final class NodeLink {
    private static final String PEER = "nodes";
    private static final Logger LOG = LoggerFactory.getLogger(NodeLink.class);
    private static final int BULK_CONNECTIONS = 4;
    private static final long PING_NANOS = TimeUnit.SECONDS.toNanos(3);

    final Member member;
    private final Agent agent;
    private final InetSocketAddress address;
    private final AtomicInteger open = new AtomicInteger();
    private final AtomicBoolean pinging = new AtomicBoolean();
    private final AtomicReferenceArray<@Nullable CompletableFuture<Peer>> peers = new AtomicReferenceArray<>(2);
    /** Whether its lease has lapsed. It stays a member for as long as it answers, since the fault may be etcd's. */
    volatile boolean lapsed;

    private volatile boolean answered;
    private volatile boolean lost;
    private volatile boolean closed;

    /** This may block, to look the host up. */
    NodeLink(Member member, Agent agent) {
        this.member = member;
        this.agent = agent;
        this.address = new InetSocketAddress(member.host(), member.port());
    }

    String id() {
        return member.id();
    }

    boolean isUsable() {
        return !lost && !closed;
    }

    int openCalls() {
        return open.get();
    }

    /** Fails with the node's {@link Refusal}, or with an {@link RpcException}. */
    <T> CompletableFuture<T> ask(NodeMethod method, MessageLite request, Parser<T> parser, Duration timeout) {
        return call(method, Message.of(request.toByteArray()), timeout.toNanos())
                .thenApply(reply -> Envelope.open(reply, parser));
    }

    /** Cancelling the result cancels the call. */
    CompletableFuture<Message> call(NodeMethod method, Message request, long timeoutNanos) {
        CompletableFuture<Message> reply = new CompletableFuture<>();
        open.incrementAndGet();
        peer(method == NodeMethod.INFER).whenComplete((peer, unreachable) -> {
            if (unreachable != null) {
                settle(reply, null, unreachable);
                return;
            }
            OutgoingCall call = peer.call(method.ordinal(), request, timeoutNanos);
            call.reply().whenComplete((message, failure) -> settle(reply, message, failure));
            reply.whenComplete((message, failure) -> {
                if (reply.isCancelled()) {
                    call.cancel();
                }
            });
        });
        return reply;
    }

    /** Twice a second. */
    void check() {
        boolean doubtful = lost || lapsed || (open.get() > 0 && !answered);
        answered = false;
        if (doubtful && !closed && pinging.compareAndSet(false, true)) {
            call(NodeMethod.PING, Message.EMPTY, PING_NANOS).whenComplete((reply, failure) -> {
                if (failure != null) {
                    lose(RpcException.of(failure));
                } else if (!UTF_8.decode(reply.part(0)).toString().equals(id())) {
                    lose(new RpcException(RpcException.Reason.DISCONNECTED, "another node has its address"));
                } else if (lost) {
                    lost = false;
                    LOG.info("the node {} answers again", Text.quote(id()));
                }
                pinging.set(false);
            });
        }
    }

    /** It has left the cluster. */
    void close() {
        closed = true;
        disconnect();
    }

    private void settle(CompletableFuture<Message> reply, @Nullable Message message, @Nullable Throwable failure) {
        open.decrementAndGet();
        if (failure == null) {
            answered = true;
            reply.complete(requireNonNull(message));
            return;
        }
        RpcException why = RpcException.of(failure);
        if (why.reason() == RpcException.Reason.DISCONNECTED) {
            lose(why);
        }
        reply.completeExceptionally(why);
    }

    private void lose(RpcException why) {
        if (isUsable()) {
            LOG.warn(
                    "the node {} at {} does not answer: {}",
                    Text.quote(id()),
                    member.address(),
                    why.reason() == RpcException.Reason.TIMEOUT
                            ? "it has missed a ping"
                            : why.getMessage().replace(" " + PEER, " it"));
        }
        lost = true;
        disconnect();
    }

    private CompletableFuture<Peer> peer(boolean bulk) {
        int lane = bulk ? 1 : 0;
        CompletableFuture<Peer> known = peers.get(lane);
        if (known != null) {
            return known;
        }
        CompletableFuture<Peer> fresh = new CompletableFuture<>();
        if (!peers.compareAndSet(lane, null, fresh)) {
            return peer(bulk);
        }
        if (closed) {
            disconnect();
            return fresh;
        }
        agent.connect(PEER, address, bulk ? BULK_CONNECTIONS : 1).whenComplete((peer, failure) -> {
            if (failure != null) {
                peers.compareAndSet(lane, fresh, null);
                fresh.completeExceptionally(failure);
            } else if (fresh.complete(peer)) {
                peer.closed().thenRun(() -> peers.compareAndSet(lane, fresh, null));
            } else {
                peer.close();
            }
        });
        return fresh;
    }

    private void disconnect() {
        for (int lane = 0; lane < peers.length(); lane++) {
            CompletableFuture<Peer> known = peers.getAndSet(lane, null);
            if (known != null) {
                known.completeExceptionally(
                        new RpcException(RpcException.Reason.DISCONNECTED, "the node has been given up"));
                known.thenAccept(Peer::close);
            }
        }
    }
}
