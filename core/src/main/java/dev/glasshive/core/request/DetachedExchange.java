package dev.glasshive.core.request;

import dev.glasshive.inference.Tensor;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The exchange of a call that has no caller. Its request comes decoded, and its answer is discarded. */
final class DetachedExchange implements Exchange {
    final Call call;

    DetachedExchange(Calls calls, Duration timeout) {
        this.call = new Call(calls, this, timeout);
    }

    @Override
    public boolean hasCaller() {
        return false;
    }

    @Override
    public Executor home() {
        return Runnable::run;
    }

    @Override
    public @Nullable SocketAddress caller() {
        return null;
    }

    @Override
    public long decodingWork() {
        return 0;
    }

    @Override
    public void decode(RequestBuilder request) {
        throw new IllegalStateException("a detached call has no body");
    }

    @Override
    public void answer(List<Tensor> outputs, Map<String, Object> parameters) {
        call.succeed(0);
    }

    @Override
    public void refuse(Refusal refusal) {}
}
