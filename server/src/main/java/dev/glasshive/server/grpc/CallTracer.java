package dev.glasshive.server.grpc;

import static java.util.Objects.requireNonNull;

import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.settings.Values;
import dev.glasshive.server.telemetry.CallCounter;
import io.grpc.Context;
import io.grpc.ForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Follows one stream from the transport's side, where even the calls that never reach a handler can be seen. Each is
 * counted once: just before its status is sent or, failing that, when its stream closes.
 */
final class CallTracer extends ServerStreamTracer {
    private static final Context.Key<CallTracer> KEY = Context.key("tracer");

    /** For every method but ModelInfer, whose messages alone are paid for from the buffer budget. */
    private static final int MAX_SMALL_MESSAGE = 64 * 1024;

    final Metadata headers;
    final AddressHeaders addressing;

    private final CallCounter counter;
    private final String method;
    private final AtomicBoolean counted = new AtomicBoolean();
    private final AtomicLong wireBytes = new AtomicLong();
    private final AtomicLong inflatedBytes = new AtomicLong();

    /** Set for ModelInfer alone. */
    private @Nullable GrpcInference inference;

    CallTracer(CallCounter counter, String method, Metadata headers) {
        this.headers = headers;
        this.addressing = AddressHeaders.read(headers);
        this.counter = counter;
        this.method = method;
    }

    static CallTracer current() {
        return KEY.get();
    }

    /** Counts a call as its handler closes it. */
    static ServerInterceptor interceptor() {
        return new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
                CallTracer tracer = current();
                return next.startCall(
                        new ForwardingServerCall.SimpleForwardingServerCall<>(call) {
                            @Override
                            public void close(Status status, Metadata trailers) {
                                tracer.count(status);
                                super.close(status, trailers);
                            }
                        },
                        headers);
            }
        };
    }

    void follow(GrpcInference call) {
        inference = call;
    }

    GrpcInference inference() {
        return requireNonNull(inference);
    }

    void count(Status status) {
        if (counted.compareAndSet(false, true)) {
            counter.count(method, status.getCode().name());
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
    }

    @Override
    public void inboundWireSize(long bytes) {
        long total = wireBytes.addAndGet(bytes);
        if (inference == null) {
            checkSmall(total);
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
    public void streamClosed(Status status) {
        if (inference == null) {
            count(status);
        } else {
            inference.streamClosed(status);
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
