package dev.glasshive.cluster.membership;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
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
 * The connections to one node, opened on first use. Tensors have connections of their own, so that they delay no ping.
 * A node that has open calls and misses a ping counts as unreachable until it answers again, and those calls fail.
 */
public final class NodeLink {
    private static final String PEER = "nodes";
    private static final Logger LOG = LoggerFactory.getLogger(NodeLink.class);
    private static final int BULK_CONNECTIONS = 4;
    private static final long PING_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final Member member;
    private final Agent agent;
    private final InetSocketAddress address;
    private final AtomicInteger openCalls = new AtomicInteger();
    private final AtomicBoolean pinging = new AtomicBoolean();
    private final AtomicReferenceArray<@Nullable CompletableFuture<Peer>> peers = new AtomicReferenceArray<>(2);

    private volatile boolean leaseExpired;
    private volatile boolean answered;
    private volatile boolean unreachable;
    private volatile boolean closed;

    /** Blocks while the host's name is resolved. */
    NodeLink(Member member, Agent agent) {
        this.member = member;
        this.agent = agent;
        this.address = new InetSocketAddress(member.host(), member.port());
    }

    public String id() {
        return member.id();
    }

    public Member member() {
        return member;
    }

    public void setLeaseExpired(boolean expired) {
        leaseExpired = expired;
    }

    /** A node whose lease has expired stays a member for as long as it answers, since the fault may be etcd's. */
    public boolean isDead() {
        return leaseExpired && !isUsable();
    }

    public boolean isUsable() {
        return !unreachable && !closed;
    }

    public int openCalls() {
        return openCalls.get();
    }

    /** The future fails with the node's {@link Refusal}, or with an {@link RpcException}. */
    public <T> CompletableFuture<T> ask(NodeMethod method, MessageLite request, Parser<T> parser, Duration timeout) {
        return call(method, Message.of(request.toByteArray()), timeout.toNanos())
                .thenApply(reply -> Envelope.open(reply, parser));
    }

    public CompletableFuture<Message> call(NodeMethod method, Message request, long timeoutNanos) {
        return call(method, request, timeoutNanos, () -> {});
    }

    /** Cancelling the result cancels the call. {@code onSending} runs once there is a connection. */
    public CompletableFuture<Message> call(NodeMethod method, Message request, long timeoutNanos, Runnable onSending) {
        CompletableFuture<Message> reply = new CompletableFuture<>();
        openCalls.incrementAndGet();
        peer(method == NodeMethod.INFER).whenComplete((peer, connectFailure) -> {
            if (connectFailure != null) {
                complete(reply, null, connectFailure);
                return;
            }
            onSending.run();
            OutgoingCall call = peer.call(method.wireNumber(), request, timeoutNanos);
            call.reply().whenComplete((message, failure) -> complete(reply, message, failure));
            reply.whenComplete((message, failure) -> {
                if (reply.isCancelled()) {
                    call.cancel();
                }
            });
        });
        return reply;
    }

    /** Called twice a second. A node that is idle, or has answered since the last call, is not pinged. */
    public void pingIfSuspect() {
        boolean suspect = unreachable || leaseExpired || (openCalls.get() > 0 && !answered);
        answered = false;
        if (suspect && !closed && pinging.compareAndSet(false, true)) {
            call(NodeMethod.PING, Message.EMPTY, PING_TIMEOUT_NANOS).whenComplete((reply, failure) -> {
                if (failure != null) {
                    markUnreachable(RpcException.of(failure));
                } else if (!UTF_8.decode(reply.part(0)).toString().equals(id())) {
                    markUnreachable(new RpcException(RpcException.Reason.DISCONNECTED, "another node has its address"));
                } else if (unreachable) {
                    unreachable = false;
                    LOG.info("the node {} answers again", Text.quote(id()));
                }
                pinging.set(false);
            });
        }
    }

    public void close() {
        closed = true;
        disconnect();
    }

    private void complete(CompletableFuture<Message> reply, @Nullable Message message, @Nullable Throwable failure) {
        openCalls.decrementAndGet();
        if (failure == null) {
            answered = true;
            reply.complete(requireNonNull(message));
            return;
        }
        RpcException why = RpcException.of(failure);
        if (why.reason() == RpcException.Reason.DISCONNECTED) {
            markUnreachable(why);
        }
        reply.completeExceptionally(why);
    }

    private void markUnreachable(RpcException why) {
        if (isUsable()) {
            LOG.warn(
                    "the node {} at {} does not answer: {}",
                    Text.quote(id()),
                    member.address(),
                    why.reason() == RpcException.Reason.TIMEOUT
                            ? "it has missed a ping"
                            : why.getMessage().replace(" " + PEER, " it"));
        }
        unreachable = true;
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
