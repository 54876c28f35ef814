package dev.glasshive.cli.outside;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/** Stands on loopback before a store, and cuts, holds or answers what passes through. */
final class FaultProxy implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final int target;
    private final Set<Socket> clients = ConcurrentHashMap.newKeySet();

    /** A connection is cut once this many bytes of one reply have passed. */
    volatile int cutAfter = Integer.MAX_VALUE;

    /** Replies wait for this. */
    volatile CompletableFuture<Boolean> gate = CompletableFuture.completedFuture(true);

    /** Given the start of a request, returns the reply that it gets in the place of the store's, if any. */
    volatile Function<String, Optional<String>> answer = request -> Optional.empty();

    FaultProxy(int target) throws IOException {
        this.target = target;
        inBackground(() -> {
            while (!listener.isClosed()) {
                Socket client = listener.accept();
                clients.add(client);
                inBackground(() -> forward(client));
            }
        });
    }

    static Optional<String> reply(int status, String body) {
        return Optional.of("HTTP/1.1 " + status + " X\r\nConnection: close\r\nContent-Length: " + body.length()
                + "\r\n\r\n" + body);
    }

    int port() {
        return listener.getLocalPort();
    }

    void dropConnections() throws IOException {
        for (Socket client : clients) {
            client.close();
            clients.remove(client);
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        gate.complete(true);
    }

    private void forward(Socket client) throws IOException {
        try (client;
                Socket store = new Socket(InetAddress.getLoopbackAddress(), target)) {
            AtomicInteger sent = new AtomicInteger();
            inBackground(() -> forwardReplies(store, client, sent));
            byte[] buffer = new byte[65_536];
            for (int count = client.getInputStream().read(buffer);
                    count > 0;
                    count = client.getInputStream().read(buffer)) {
                Optional<String> own = answer.apply(new String(buffer, 0, count, ISO_8859_1));
                if (own.isPresent()) {
                    client.getOutputStream().write(own.get().getBytes(ISO_8859_1));
                    return;
                }
                sent.set(0);
                store.getOutputStream().write(buffer, 0, count);
            }
        }
    }

    private void forwardReplies(Socket store, Socket client, AtomicInteger sent) throws IOException {
        try (client) {
            byte[] buffer = new byte[65_536];
            for (int count = store.getInputStream().read(buffer);
                    count > 0;
                    count = store.getInputStream().read(buffer)) {
                gate.join();
                int allowed = Math.max(0, Math.min(count, cutAfter - sent.getAndAdd(count)));
                client.getOutputStream().write(buffer, 0, allowed);
                if (allowed < count) {
                    return;
                }
            }
        }
    }

    private interface Task {
        void run() throws IOException;
    }

    private static void inBackground(Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (IOException closed) {
                // One side has gone, which ends the connection as it would any other.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }
}
