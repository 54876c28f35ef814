package dev.glasshive.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class CurrentLoopTest {
    private final Transport transport = Transport.lending(1, Executors.defaultThreadFactory());
    private final EventLoop loop = transport.loops().next();
    private final List<String> order = new ArrayList<>();

    @AfterEach
    void close() {
        transport.close();
    }

    @Test
    void aTaskWaitsForTheTurnsEndOnALoopAndNowhereElse() throws Exception {
        CurrentLoop.afterTurn(() -> order.add("at once"));
        loop.submit(() -> {
                    CurrentLoop.afterTurn(() -> order.add("after"));
                    order.add("turn");
                })
                .get();

        assertThat(loop.submit(() -> List.copyOf(order)).get()).containsExactly("at once", "turn", "after");
        assertThat(CurrentLoop.lend(() -> {})).isFalse();
    }

    @Test
    void aLoopOutlivesALentTaskThatThrows() throws Exception {
        CompletableFuture<Thread> lent = new CompletableFuture<>();
        loop.execute(() -> CurrentLoop.lend(() -> {
            lent.complete(Thread.currentThread());
            throw new AssertionError("on purpose");
        }));
        Thread own = lent.get();

        // A substitute may be in the loop until its own thread is back.
        Thread present = null;
        while (present != own) {
            present = loop.submit(Thread::currentThread).get();
        }

        assertThat(loop.isShuttingDown()).isFalse();
    }
}
