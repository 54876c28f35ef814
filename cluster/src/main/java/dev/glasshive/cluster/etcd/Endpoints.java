package dev.glasshive.cluster.etcd;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.FileReloader;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.EtcdSettings;
import dev.glasshive.core.config.ReloadingSslContext;
import dev.glasshive.core.config.SecretFiles;
import dev.glasshive.core.config.Tls;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.time.Timers;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.ClientBuilder;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * The clients of etcd's members, of which one is in use. Calls stay with a member until it fails, because a member that
 * is cut off from the others still takes connections, and balancing over all would keep sending calls to it. Thread-safe.
 */
final class Endpoints implements AutoCloseable {
    private static final long RECONNECT_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final EtcdSettings settings;
    private final Timers timers;
    private final FileReloader reloader;
    private final ClientBuilder builder;

    /** For jetcd's callbacks, which only hand results on. Its backlog is a task for each call and watch. */
    private final ExecutorService callbacks = Threads.pool("etcd-client", 2);

    /** By the member's position in {@code --etcd}. */
    @GuardedBy("this")
    private final Map<Integer, Connection> connections = new HashMap<>();

    @GuardedBy("this")
    private int position;

    @GuardedBy("this")
    private boolean closed;

    private record Connection(Client client, long openedNanos) {}

    Endpoints(EtcdSettings settings, Timers timers) {
        this.settings = settings;
        this.timers = timers;
        this.reloader = new FileReloader(timers);
        this.builder = configure(settings, reloader).executorService(callbacks);
        // At random, so that the nodes spread over the members.
        this.position = ThreadLocalRandom.current().nextInt(count());
    }

    int count() {
        return settings.endpoints().size();
    }

    synchronized Client client() {
        if (closed) {
            throw new StoreException("the server is stopping", null);
        }
        return connections.computeIfAbsent(
                        position,
                        member -> new Connection(
                                builder.endpoints(List.of(settings.endpoints().get(member)))
                                        .build(),
                                timers.nanoTime()))
                .client;
    }

    /**
     * Moves on to the next member, unless another thread has. The failed client is given up unless it is new, because
     * gRPC's back-off grows to two minutes. A new client also resolves the member's name again.
     */
    synchronized void failOver(Client failed) {
        Connection current = connections.get(position);
        if (current != null && current.client.equals(failed)) {
            if (timers.nanoTime() - current.openedNanos > RECONNECT_INTERVAL_NANOS) {
                connections.remove(position);
                failed.close();
            }
            position = (position + 1) % count();
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        connections.values().forEach(connection -> connection.client.close());
        connections.clear();
        reloader.close();
        callbacks.shutdown();
    }

    private static ClientBuilder configure(EtcdSettings settings, FileReloader reloader) {
        ClientBuilder builder = Client.builder()
                // A member that has lost etcd's leader then refuses at once, instead of letting the call time out.
                .header("hasleader", "true")
                .waitForReady(false)
                .retryDelay(50)
                .connectTimeout(Etcd.TIMEOUT)
                // etcd hangs up on a client that pings more often than every 5 s.
                .keepaliveTime(Duration.ofSeconds(10))
                .keepaliveTimeout(Etcd.TIMEOUT)
                .keepaliveWithoutCalls(false)
                .maxInboundMessageSize(Integer.MAX_VALUE);
        settings.user()
                .ifPresent(user -> builder.user(Etcd.bytes(user))
                        .password(ByteSequence.from(
                                SecretFiles.read(settings.passwordFile().orElseThrow(), "--etcd-password-file", 1))));
        if (settings.usesTls()) {
            List<Path> files = Stream.of(settings.ca(), settings.cert(), settings.key())
                    .flatMap(Optional::stream)
                    .toList();
            builder.sslContext(ReloadingSslContext.watching(files, "--etcd", () -> readTls(settings), reloader));
        }
        return builder;
    }

    private static SslContextBuilder readTls(EtcdSettings settings) {
        SslContextBuilder tls = GrpcSslContexts.configure(SslContextBuilder.forClient(), SslProvider.JDK);
        settings.ca().ifPresent(file -> tls.trustManager(Tls.trust(file, "--etcd-ca")));
        settings.cert()
                .ifPresent(
                        file -> tls.keyManager(Tls.identity(file, settings.key().orElseThrow(), "--etcd-")));
        return tls;
    }
}
