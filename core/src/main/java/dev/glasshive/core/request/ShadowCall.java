package dev.glasshive.core.request;

import dev.glasshive.inference.Tensor;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** A copy of a caller's request, for another model. Nobody waits for it, and it counts in no request metric. */
public final class ShadowCall implements Exchange {
    private final Call call;
    private final CallCopy copy;
    private final Duration timeout;
    private final Executor home;
    private final CompletableFuture<Optional<List<Tensor>>> result = new CompletableFuture<>();

    /** {@code timeout} does not count a wait for a load. The result is completed on {@code home} if the call succeeds. */
    public ShadowCall(Calls calls, CallCopy copy, Duration timeout, Executor home) {
        this.copy = copy;
        this.timeout = timeout;
        this.home = home;
        this.call = new Call(calls, this, calls.defaultTimeout);
        call.startDeadline(Optional.empty());
    }

    public Call call() {
        return call;
    }

    /** The outputs, or empty if the call has failed. */
    public CompletableFuture<Optional<List<Tensor>>> result() {
        return result;
    }

    @Override
    public boolean hasCaller() {
        return false;
    }

    @Override
    public Executor home() {
        return home;
    }

    @Override
    public @Nullable SocketAddress caller() {
        return null;
    }

    /** A load ends on an event loop, which must not spend its time on a shadow. */
    @Override
    public long decodingWork() {
        return Long.MAX_VALUE;
    }

    @Override
    public void decode(RequestBuilder request) {
        call.shortenDeadline(timeout.toNanos());
        copy.body().read(request, call.lease());
    }

    @Override
    public void answer(List<Tensor> outputs, Map<String, Object> parameters) {
        if (call.succeed(0)) {
            result.complete(Optional.of(outputs));
        }
    }

    @Override
    public void refuse(Refusal refusal) {
        result.complete(Optional.empty());
    }
}
