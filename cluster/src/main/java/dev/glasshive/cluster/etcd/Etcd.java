package dev.glasshive.cluster.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.FileReloader;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.EtcdSettings;
import dev.glasshive.core.config.ReloadingSslContext;
import dev.glasshive.core.config.SecretFiles;
import dev.glasshive.core.config.Tls;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.time.Timers;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.ClientBuilder;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.kv.TxnResponse;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.DeleteOption;
import io.etcd.jetcd.options.PutOption;
import io.grpc.Status;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The connection to etcd. Key names are relative to {@code --etcd-prefix}. Thread-safe; its lock is taken last. */
public final class Etcd implements AutoCloseable {
    static final Duration TIMEOUT = Duration.ofSeconds(3);
    /** This is under etcd's default {@code --max-request-bytes} of 1.5 MiB. */
    static final int MAX_REQUEST_BYTES = 1 << 20;
    /** This is under etcd's default {@code --max-txn-ops} of 128. */
    public static final int MAX_OPERATIONS = 100;

    private static final Logger LOG = LoggerFactory.getLogger(Etcd.class);
    private static final String FORMAT_KEY = "format";
    private static final String FORMAT = "1";
    private static final String REFUSES = "etcd (--etcd) refuses: ";
    private static final long START_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(15);
    /** After a failure, changes are refused for this long, so that queued ones do not each wait for a timeout. */
    private static final long FAIL_FAST_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long RECONNECT_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final EtcdSettings settings;
    private final Timers timers;
    private final FileReloader reloader;
    private final ClientBuilder builder;
    /** For jetcd's callbacks, which only hand results on. Its backlog is a task for each call and watch. */
    private final ExecutorService callbacks = Threads.pool("etcd-client", 2);

    private volatile Client client;
    private volatile boolean reachable;
    private volatile boolean started;
    private volatile long failedNanos;

    @GuardedBy("this")
    private long reconnectedNanos;

    @GuardedBy("this")
    private boolean closed;

    private Etcd(EtcdSettings settings, Timers timers) {
        this.settings = settings;
        this.timers = timers;
        this.reloader = new FileReloader(timers);
        this.builder = configure(settings, reloader).executorService(callbacks);
        this.client = builder.build();
        this.reconnectedNanos = timers.nanoTime();
    }

    /** Throws a {@link SettingsException} if etcd does not answer in time, refuses us, or has keys of a newer format. */
    public static Etcd connect(EtcdSettings settings, Timers timers) {
        Etcd etcd = new Etcd(settings, timers);
        try {
            etcd.awaitFirstAnswer();
            return etcd;
        } catch (RuntimeException e) {
            etcd.close();
            throw e instanceof StoreException ? new SettingsException(String.valueOf(e.getMessage()), e) : e;
        }
    }

    /** Whether etcd has answered the last call. */
    public boolean isReachable() {
        return reachable;
    }

    ByteSequence key(String name) {
        return bytes(settings.prefix() + name);
    }

    static ByteSequence bytes(String text) {
        return ByteSequence.from(text, UTF_8);
    }

    /** A condition: the key was last changed in this revision or, for {@link Store#ABSENT}, does not exist. */
    public Cmp isAt(String name, long revision) {
        return new Cmp(key(name), Cmp.Op.EQUAL, CmpTarget.modRevision(revision));
    }

    /** An empty value deletes the key. {@code lease} is 0 for none. */
    public Op set(String name, Optional<String> value, long lease) {
        return value.<Op>map(text -> Op.put(
                        key(name),
                        bytes(text),
                        PutOption.builder().withLeaseId(lease).build()))
                .orElseGet(() -> Op.delete(key(name), DeleteOption.DEFAULT));
    }

    /** Blocks, and returns false if a condition does not hold. The transaction is never sent twice. */
    public boolean transact(List<Cmp> conditions, List<Op> changes) {
        return commit(conditions, changes).isSucceeded();
    }

    /** Waits for the answer, and throws a {@link StoreException} if there is none or it is an error. */
    public <T> T call(Function<Client, CompletableFuture<T>> request) {
        Client used = client;
        try {
            T answer = CompletableFuture.completedFuture(used)
                    .thenCompose(request)
                    .get(TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
            markReachable();
            return answer;
        } catch (TimeoutException e) {
            throw markUnreachable(used, "it has not answered in " + Values.formatDuration(TIMEOUT), e);
        } catch (ExecutionException e) {
            Status.Code code = Status.fromThrowable(e).getCode();
            if (code == Status.Code.UNAVAILABLE
                    || code == Status.Code.CANCELLED
                    || code == Status.Code.DEADLINE_EXCEEDED) {
                throw markUnreachable(used, describe(e), e);
            }
            if (code == Status.Code.UNAUTHENTICATED) {
                reconnect(used);
            }
            throw new StoreException(REFUSES + describe(e), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new StoreException("the server is stopping", e);
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        client.close();
        reloader.close();
        callbacks.shutdown();
    }

    Client client() {
        return client;
    }

    String nameOf(KeyValue entry) {
        return entry.getKey().toString(UTF_8).substring(settings.prefix().length());
    }

    TxnResponse commit(List<Cmp> conditions, List<Op> changes) {
        return call(open -> open.getKVClient()
                .txn()
                .If(conditions.toArray(Cmp[]::new))
                .Then(changes.toArray(Op[]::new))
                .commit());
    }

    /** Returns the key's current value, by a read that goes through etcd's leader. */
    public Optional<KeyValue> read(String name) {
        return call(open -> open.getKVClient().get(key(name))).getKvs().stream().findFirst();
    }

    void markFormat() {
        transact(List.of(isAt(FORMAT_KEY, Store.ABSENT)), List.of(set(FORMAT_KEY, Optional.of(FORMAT), 0)));
    }

    void refuseIfJustFailed() {
        if (!reachable && timers.nanoTime() - failedNanos < FAIL_FAST_NANOS) {
            throw new StoreException("etcd (--etcd) is away", null);
        }
    }

    /** Lets time pass between two attempts. */
    public void pause() {
        CompletableFuture<Boolean> over = new CompletableFuture<>();
        over.completeOnTimeout(true, 300, TimeUnit.MILLISECONDS).join();
    }

    private static ClientBuilder configure(EtcdSettings settings, FileReloader reloader) {
        ClientBuilder builder = Client.builder()
                .endpoints(settings.endpoints())
                .loadBalancerPolicy("round_robin")
                .waitForReady(false)
                .retryDelay(50)
                .connectTimeout(TIMEOUT)
                // etcd hangs up on a client that pings more often than every 5 s.
                .keepaliveTime(Duration.ofSeconds(10))
                .keepaliveTimeout(TIMEOUT)
                .keepaliveWithoutCalls(false)
                .maxInboundMessageSize(Integer.MAX_VALUE);
        settings.user()
                .ifPresent(user -> builder.user(bytes(user))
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

    private void awaitFirstAnswer() {
        long start = timers.nanoTime();
        while (!started) {
            try {
                markFormat();
                String format = read(FORMAT_KEY)
                        .map(entry -> entry.getValue().toString(UTF_8))
                        .orElse("");
                if (!format.equals(FORMAT)) {
                    throw new SettingsException("the keys under " + settings.prefix()
                            + " (--etcd-prefix) have the format " + Text.quote(format)
                            + ", from a newer Glasshive or another program. They are left untouched");
                }
                started = true;
            } catch (StoreException e) {
                if (String.valueOf(e.getMessage()).startsWith(REFUSES)
                        || timers.nanoTime() - start > START_TIMEOUT_NANOS) {
                    throw e;
                }
                pause();
            }
        }
    }

    private void markReachable() {
        if (!reachable) {
            reachable = true;
            if (started) {
                LOG.info("etcd answers again");
            }
        }
    }

    private StoreException markUnreachable(Client used, String why, Throwable cause) {
        if (reachable && started) {
            LOG.warn("etcd is away: {}. Models are served, and changes are refused", why);
        }
        failedNanos = timers.nanoTime();
        reachable = false;
        reconnect(used);
        return new StoreException("etcd (--etcd) is away: " + why, cause);
    }

    /** Replaces the client, because gRPC's back-off grows to two minutes. A new client also resolves the names again. */
    private synchronized void reconnect(Client failed) {
        if (!closed && failed == client && timers.nanoTime() - reconnectedNanos > RECONNECT_INTERVAL_NANOS) {
            reconnectedNanos = timers.nanoTime();
            client = builder.build();
            failed.close();
        }
    }

    private static String describe(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        return Text.shorten(Objects.requireNonNullElse(root.getMessage(), root.toString()), 300);
    }
}
