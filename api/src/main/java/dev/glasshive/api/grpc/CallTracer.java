package dev.glasshive.api.grpc;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Message;
import dev.glasshive.api.security.ConnectionLimiter;
import dev.glasshive.common.Values;
import dev.glasshive.common.Watchdog;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.time.Timers;
import io.grpc.Context;
import io.grpc.ForwardingServerCall;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import io.netty.channel.Channel;
import java.io.InputStream;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Follows one stream from the transport's side, where even the calls that never reach a handler can be seen. Each is
 * counted once: just before its status is sent or, failing that, when its stream closes.
 */
final class CallTracer extends ServerStreamTracer {
    private static final Context.Key<CallTracer> KEY = Context.key("tracer");

    /** The size limit for the messages of every method but the inference methods. */
    private static final int MAX_SMALL_MESSAGE = 64 * 1024;

    final Metadata headers;
    final AddressMetadata addressing;

    private final PortContext port;
    final String method;
    private final long began;
    private final AtomicBoolean counted = new AtomicBoolean();
    private final AtomicLong wireBytes = new AtomicLong();
    private final AtomicLong inflatedBytes = new AtomicLong();
    private final BufferBudget.Lease smallMessages;
    private final Watchdog sendTimeout;
    private final Watchdog readTimeout;
    private volatile @Nullable SocketAddress caller;

    /** Set from the start of the handler until the stream closes. */
    private final AtomicReference<ConnectionLimiter.@Nullable Usage> usage = new AtomicReference<>();

    private volatile boolean closed;

    /** Null unless the method is an inference method. */
    private @Nullable Inference inference;

    /** What the calls of a port have in common. */
    record PortContext(
            GrpcMetrics metrics,
            ConnectionLimiter limiter,
            BufferBudget budget,
            Timers timers,
            Duration clientTimeout) {}

    /** An inference call, which charges the budget for its own messages and counts itself. */
    interface Inference {
        ServerCall.Listener<InputStream> start(ServerCall<InputStream, Message> started);

        /** Charges for bytes as they arrive, since gRPC buffers a message until it is complete. */
        void received(long bytes, long total);

        void reject(Refusal why);

        void streamClosed(Status status);
    }

    CallTracer(PortContext port, String method, Metadata headers) {
        this.headers = headers;
        this.addressing = AddressMetadata.read(headers);
        this.port = port;
        this.method = method;
        this.began = port.metrics.began(method);
        this.smallMessages = port.budget.lease();
        this.sendTimeout = new Watchdog(port.timers, port.clientTimeout, this::dropConnection);
        this.readTimeout = new Watchdog(port.timers, port.clientTimeout, this::dropConnection);
    }

    static CallTracer current() {
        return KEY.get();
    }

    /** Rejects the calls of a connection that is over the limit, and counts a call when its handler closes it. */
    static ServerInterceptor interceptor() {
        return new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
                return current().admit(call, next);
            }
        };
    }

    void attach(Inference call) {
        inference = call;
    }

    Inference inference() {
        return requireNonNull(inference);
    }

    /** Returns the caller's address, which is null until the handler starts. */
    @Nullable
    SocketAddress caller() {
        return caller;
    }

    void count(Status status) {
        if (counted.compareAndSet(false, true)) {
            port.metrics.ended(method, began, status.getCode().name());
        }
    }

    /** Runs the client timeout while replies are waiting for the caller to read them. */
    void awaitReader(boolean waiting) {
        if (waiting) {
            readTimeout.start();
        } else {
            readTimeout.stop();
        }
    }

    @Override
    public Context filterContext(Context context) {
        return context.withValue(KEY, this);
    }

    @Override
    public void inboundMessage(int number) {
        wireBytes.set(0);
        inflatedBytes.set(0);
        // The message of a ModelInfer is timed by its request's deadline instead.
        if (!(inference instanceof GrpcInference)) {
            sendTimeout.start();
        }
    }

    @Override
    public void inboundWireSize(long bytes) {
        long total = wireBytes.addAndGet(bytes);
        if (inference == null) {
            chargeSmall(total);
        } else {
            inference.received(bytes, total);
        }
    }

    @Override
    public void inboundUncompressedSize(long bytes) {
        if (inference == null) {
            checkSmall(inflatedBytes.addAndGet(bytes));
        }
    }

    @Override
    public void inboundMessageRead(int number, long wireSize, long inflatedSize) {
        sendTimeout.stop();
        port.metrics.received(method);
    }

    @Override
    public void outboundMessage(int number) {
        port.metrics.sent(method);
    }

    @Override
    public void streamClosed(Status status) {
        sendTimeout.end();
        readTimeout.end();
        smallMessages.close();
        closed = true;
        endUsage();
        if (inference == null) {
            count(status);
        } else {
            inference.streamClosed(status);
        }
    }

    private <Q, R> ServerCall.Listener<Q> admit(ServerCall<Q, R> call, ServerCallHandler<Q, R> next) {
        caller = call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR);
        ServerCall<Q, R> counting = new ForwardingServerCall.SimpleForwardingServerCall<>(call) {
            @Override
            public void close(Status status, Metadata trailers) {
                count(status);
                readTimeout.start();
                super.close(status, trailers);
            }
        };
        ConnectionLimiter.Usage connection = port.limiter.usageOf(caller);
        connection.began();
        usage.set(connection);
        if (closed) {
            endUsage();
        }
        Refusal surplus = port.limiter.admit(connection);
        if (surplus != null && inference == null) {
            Statuses.close(counting, surplus);
            return new ServerCall.Listener<>() {};
        }
        if (surplus != null) {
            inference().reject(surplus);
        }
        return next.startCall(counting, headers);
    }

    private void endUsage() {
        ConnectionLimiter.Usage connection = usage.getAndSet(null);
        if (connection != null) {
            connection.ended();
        }
    }

    /** Drops the whole connection, since gRPC cannot reset a stream whose reply is waiting. */
    void dropConnection() {
        Channel connection = Optional.ofNullable(usage.get())
                .map(ConnectionLimiter.Usage::channel)
                .orElse(null);
        if (connection != null) {
            connection.eventLoop().execute(() -> {
                if (sendTimeout.isWaiting() || readTimeout.isWaiting()) {
                    ConnectionLimiter.drop(connection);
                }
            });
        }
    }

    /** Charges the budget for the bytes beyond the first 512, which are enough for a usual message. */
    private void chargeSmall(long messageBytes) {
        checkSmall(messageBytes);
        try {
            smallMessages.resize(Math.max(0, messageBytes - 512));
        } catch (Refusal refusal) {
            throw Statuses.of(refusal).asRuntimeException();
        }
    }

    private static void checkSmall(long messageBytes) {
        if (messageBytes > MAX_SMALL_MESSAGE) {
            throw Statuses.of(Refusal.tooLarge(
                            "this method takes a message of at most " + Values.formatSize(MAX_SMALL_MESSAGE)))
                    .asRuntimeException();
        }
    }
}
