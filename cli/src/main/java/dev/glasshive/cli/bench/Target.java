package dev.glasshive.cli.bench;

import dev.glasshive.inference.Tensor;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A server, over one of the protocols. */
public interface Target extends AutoCloseable {
    /** Ends the message for a server that asks for a key. */
    String KEY_HINT = "; --key-file gives the key to send";

    /** How one request ended, as one of Glasshive's outcomes if the reply tells which. */
    record Result(String outcome, String error) {
        static final Result OK = new Result("ok", "");
        /** No reply came. The server may or may not have counted it. */
        static final String NO_REPLY = "no_reply";
    }

    /** One input as the metadata has it. A free dimension is negative. */
    record Input(String name, String datatype, List<Long> shape) {}

    /** Carries one request at a time. Its methods and results belong to its event loop. */
    interface Lane {
        CompletableFuture<Result> send(String model, Body body);
    }

    /** A request's tensors, encoded once for all models that take them. */
    interface Body {}

    String serverName() throws IOException;

    List<String> readyModels() throws IOException;

    List<Input> inputsOf(String model) throws IOException;

    Body encode(List<Tensor> tensors);

    Lane open(EventLoop loop);

    @Override
    void close();
}
