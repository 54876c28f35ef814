package dev.glasshive.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoop;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class CurrentLoopTest {
    private static final int MOST_RUNS = 1000;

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
    void lentTasksThatBegetOthersLetTheLoopReadBetweenThem() throws Exception {
        AtomicBoolean accepted = new AtomicBoolean();
        Channel listener = new ServerBootstrap()
                .group(loop)
                .channel(transport.serverChannel())
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel connection) {
                        accepted.set(true);
                    }
                })
                .bind(InetAddress.getLoopbackAddress(), 0)
                .sync()
                .channel();
        CompletableFuture<Integer> runs = new CompletableFuture<>();

        try (Socket client = new Socket()) {
            loop.submit(() -> {
                        client.connect(listener.localAddress());
                        lendUntil(accepted, 0, runs);
                        return null;
                    })
                    .get();

            assertThat(runs.get()).isLessThan(MOST_RUNS);
        }
    }

    private void lendUntil(AtomicBoolean done, int count, CompletableFuture<Integer> runs) {
        Runnable next = () -> loop.execute(() -> lendUntil(done, count + 1, runs));
        if (done.get() || count == MOST_RUNS || !CurrentLoop.lend(next)) {
            runs.complete(count);
        }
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
