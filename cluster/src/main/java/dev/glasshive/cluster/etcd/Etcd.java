package dev.glasshive.cluster.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.EtcdSettings;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.time.Timers;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.common.exception.ClosedClientException;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.DeleteOption;
import io.etcd.jetcd.options.PutOption;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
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
    private static final String FULL =
            "etcd (--etcd) is at its quota, and takes no writes; compact and defragment it, then run etcdctl alarm disarm";
    private static final Set<Status.Code> NO_ANSWER =
            Set.of(Status.Code.UNAVAILABLE, Status.Code.CANCELLED, Status.Code.DEADLINE_EXCEEDED);
    private static final long START_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(15);
    /** After a failure, changes are refused for this long, so that queued ones do not each wait for a timeout. */
    private static final long FAIL_FAST_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final EtcdSettings settings;
    private final Timers timers;
    private final Endpoints endpoints;
    private final AtomicBoolean full = new AtomicBoolean();

    private volatile boolean reachable;
    private volatile boolean started;
    private volatile long failedNanos;

    private Etcd(EtcdSettings settings, Timers timers) {
        this.settings = settings;
        this.timers = timers;
        this.endpoints = new Endpoints(settings, timers);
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

    /** Whether etcd refuses writes because it is at its quota. */
    public boolean isFull() {
        return full.get();
    }

    public boolean isWritable() {
        return reachable && !full.get();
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

    /** Blocks, and returns false if a condition does not hold, which may be because an earlier try has taken effect. */
    public boolean transact(List<Cmp> conditions, List<Op> changes) {
        return call(open -> open.getKVClient()
                        .txn()
                        .If(conditions.toArray(Cmp[]::new))
                        .Then(changes.toArray(Op[]::new))
                        .commit())
                .isSucceeded();
    }

    /**
     * Waits for the answer, and throws a {@link StoreException} if there is none or it is an error. If a member does not
     * answer, the request goes to the next, so it may take effect twice.
     */
    public <T> T call(Function<Client, CompletableFuture<T>> request) {
        long start = timers.nanoTime();
        for (int attempt = 1; ; attempt++) {
            Client used = endpoints.client();
            try {
                T answer = CompletableFuture.completedFuture(used)
                        .thenCompose(request)
                        .get(TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
                markReachable();
                return answer;
            } catch (TimeoutException | ExecutionException e) {
                throwIfRefusal(used, e);
                endpoints.failOver(used);
                if (attempt == endpoints.count() || timers.nanoTime() - start >= 2 * TIMEOUT.toNanos()) {
                    throw markUnreachable(
                            e instanceof TimeoutException
                                    ? "it has not answered in " + Values.formatDuration(TIMEOUT)
                                    : describe(e),
                            e);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new StoreException("the server is stopping", e);
            }
        }
    }

    @Override
    public void close() {
        endpoints.close();
    }

    long nanoTime() {
        return timers.nanoTime();
    }

    Client client() {
        return endpoints.client();
    }

    String nameOf(KeyValue entry) {
        return entry.getKey().toString(UTF_8).substring(settings.prefix().length());
    }

    /** Returns the key's current value, by a read that goes through etcd's leader. */
    public Optional<KeyValue> read(String name) {
        return call(open -> open.getKVClient().get(key(name))).getKvs().stream().findFirst();
    }

    /** Writes the format's key if it is missing. A full etcd refuses that in any case, so this also finds out if it is full. */
    public void markFormat() {
        transact(List.of(isAt(FORMAT_KEY, Store.ABSENT)), List.of(set(FORMAT_KEY, Optional.of(FORMAT), 0)));
        if (full.compareAndSet(true, false)) {
            LOG.info("etcd takes writes again");
        }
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

    private void awaitFirstAnswer() {
        long start = timers.nanoTime();
        while (!started) {
            try {
                if (!isFull()) {
                    markFormat();
                }
                String format = read(FORMAT_KEY)
                        .map(entry -> entry.getValue().toString(UTF_8))
                        .orElse(FORMAT);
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

    private StoreException markUnreachable(String why, Throwable cause) {
        if (reachable && started) {
            LOG.warn("etcd is away: {}. Models are served, and changes are refused", why);
        }
        failedNanos = timers.nanoTime();
        reachable = false;
        return new StoreException("etcd (--etcd) is away: " + why, cause);
    }

    private void throwIfRefusal(Client used, Exception failure) {
        Status.Code code = Status.fromThrowable(failure).getCode();
        if (failure instanceof TimeoutException
                || NO_ANSWER.contains(code)
                || failure.getCause() instanceof ClosedClientException) {
            return;
        }
        if (code == Status.Code.UNAUTHENTICATED) {
            endpoints.failOver(used);
        }
        if (!describe(failure).contains("database space exceeded")) {
            throw new StoreException(REFUSES + describe(failure), failure);
        }
        if (full.compareAndSet(false, true)) {
            LOG.error("{}. Models are served, and changes are refused", FULL);
        }
        throw new StoreException(FULL, failure);
    }

    private static String describe(Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        return Text.shorten(Objects.requireNonNullElse(root.getMessage(), root.toString()), 300);
    }
}
