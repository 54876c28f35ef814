package dev.glasshive.cluster.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Threads;
import dev.glasshive.core.state.StoreException;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.common.exception.CompactedException;
import io.etcd.jetcd.kv.GetResponse;
import io.etcd.jetcd.options.GetOption;
import io.etcd.jetcd.options.OptionsUtil;
import io.etcd.jetcd.options.WatchOption;
import io.etcd.jetcd.watch.WatchEvent;
import io.etcd.jetcd.watch.WatchResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the keys with one prefix: lists them in pages, watches them from there, and lists them again if history is
 * lost, or is no longer the one that it has followed, as after a restore.
 */
public final class PrefixWatcher implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PrefixWatcher.class);
    private static final int PAGE = 1000;

    private final Etcd etcd;
    private final String prefix;
    private final Consumer<Update> listener;
    private final Thread thread;
    private volatile boolean closed;
    private volatile boolean needsList;
    /** The last revision that the listener has been given. */
    private long revision;

    /** The key by which the history is recognised, and the key that changed last, both as they were in that revision. */
    private Change landmark;

    private Change latest;

    /** A later change that the listener has learnt of in another way. */
    private volatile @Nullable Change foreknown;

    /** A key, without the prefix, as a change has left it. {@code lease} is 0 for none. */
    public record Change(String key, Optional<String> value, long revision, long lease) {}

    /** Changes in order or, if {@code full}, all keys as of a revision, sorted by name. {@code restored} says that etcd has lost changes. */
    public record Update(boolean full, boolean restored, List<Change> changes, long revision) {}

    /**
     * Gives the listener all current keys before it returns, and later changes on a thread of its own.
     *
     * @param landmarkKey a key that would differ if etcd had another history that matters to the listener
     */
    public PrefixWatcher(Etcd etcd, String prefix, String landmarkKey, Consumer<Update> listener) {
        landmark = absent(landmarkKey);
        latest = landmark;
        this.etcd = etcd;
        this.prefix = prefix;
        this.listener = listener;
        list(false);
        thread = Threads.named("etcd-watch").newThread(this::run);
        thread.start();
    }

    /** Lists all keys again, for a listener that has found itself behind etcd. */
    void relist() {
        needsList = true;
    }

    /** The listener has this change already. If etcd turns out to have lost it, all keys are listed again. */
    void expect(Change change) {
        foreknown = change;
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
    }

    private void run() {
        while (!closed) {
            try {
                boolean restored = hasOtherHistory();
                if (needsList || restored) {
                    list(restored);
                }
                watch();
            } catch (StoreException e) {
                etcd.pause();
            } catch (InterruptedException e) {
                return;
            } catch (RuntimeException e) {
                if (!closed) {
                    LOG.error("following etcd failed in an unforeseen way", e);
                }
                needsList = true;
                etcd.pause();
            }
        }
    }

    /** A restored etcd uses the lost revisions again, so its number alone does not tell once others have written to it. */
    private boolean hasOtherHistory() {
        Change ahead = Optional.ofNullable(foreknown)
                .filter(change -> change.revision > revision)
                .orElse(null);
        if (page(etcd.key(prefix), 1, 0).getHeader().getRevision() < (ahead == null ? revision : ahead.revision)) {
            return true;
        }
        try {
            return !holds(landmark, revision)
                    || !holds(latest, revision)
                    || (ahead != null && !holds(ahead, ahead.revision));
        } catch (StoreException e) {
            if (!String.valueOf(e.getMessage()).contains("compacted")) {
                throw e;
            }
            needsList = true;
            return false;
        }
    }

    private boolean holds(Change known, long at) {
        GetOption then = GetOption.builder().withRevision(at).build();
        List<KeyValue> found = etcd.call(client -> client.getKVClient().get(etcd.key(prefix + known.key), then))
                .getKvs();
        return found.isEmpty()
                ? known.value.isEmpty()
                : changeOf(found.get(0), true).equals(known);
    }

    private void remember(Change change) {
        landmark = change.key.equals(landmark.key) ? change : landmark;
        latest = change.revision >= latest.revision ? change : latest;
    }

    private static Change absent(String key) {
        return new Change(key, Optional.empty(), 0, 0);
    }

    /**
     * All pages are read at the first one's revision. If etcd compacts that meanwhile, the listing fails and is
     * retried.
     */
    private void list(boolean restored) {
        needsList = true;
        Change foreknownBefore = foreknown;
        List<Change> all = new ArrayList<>();
        GetResponse page = page(etcd.key(prefix), PAGE, 0);
        long listed = page.getHeader().getRevision();
        page.getKvs().forEach(entry -> all.add(changeOf(entry, true)));
        while (page.isMore()) {
            page = page(page.getKvs().get(page.getKvs().size() - 1).getKey().concat(Etcd.bytes("\0")), PAGE, listed);
            page.getKvs().forEach(entry -> all.add(changeOf(entry, true)));
        }
        needsList = false;
        revision = listed;
        landmark = absent(landmark.key);
        latest = landmark;
        all.forEach(this::remember);
        if (restored && Objects.equals(foreknown, foreknownBefore)) {
            foreknown = null;
        }
        listener.accept(new Update(true, restored, all, listed));
    }

    private GetResponse page(ByteSequence from, int limit, long at) {
        GetOption range = GetOption.builder()
                .withRange(OptionsUtil.prefixEndOf(etcd.key(prefix)))
                .withLimit(limit)
                .withRevision(at)
                .build();
        return etcd.call(client -> client.getKVClient().get(from, range));
    }

    /** Returns when the watch has ended, for whatever reason. Its queue is emptied as fast as the listener goes. */
    private void watch() throws InterruptedException {
        BlockingQueue<Object> responses = new LinkedBlockingQueue<>();
        Client client = etcd.client();
        // An etcd member that has lost its own leader would otherwise keep the watch open and send nothing.
        WatchOption options = WatchOption.builder()
                .isPrefix(true)
                .withRevision(revision + 1)
                .withRequireLeader(true)
                .withProgressNotify(true)
                .build();
        io.etcd.jetcd.Watch.Watcher watcher = client.getWatchClient()
                .watch(etcd.key(prefix), options, responses::add, responses::add, () -> responses.add("ended"));
        try {
            while (!closed && !needsList && client == etcd.client()) {
                Object next = responses.poll(1, TimeUnit.SECONDS);
                if (next instanceof WatchResponse response) {
                    deliver(response);
                } else if (next != null) {
                    needsList |= next instanceof CompactedException;
                    watcher.close();
                    etcd.pause();
                    return;
                }
            }
        } finally {
            watcher.close();
        }
    }

    private void deliver(WatchResponse response) {
        List<Change> changes = response.getEvents().stream()
                .map(event -> changeOf(event.getKeyValue(), event.getEventType() == WatchEvent.EventType.PUT))
                .filter(change -> change.revision > revision)
                .toList();
        if (!changes.isEmpty()) {
            revision = changes.get(changes.size() - 1).revision;
            changes.forEach(this::remember);
            listener.accept(new Update(false, false, changes, revision));
        }
    }

    private Change changeOf(KeyValue entry, boolean exists) {
        return new Change(
                etcd.nameOf(entry).substring(prefix.length()),
                exists ? Optional.of(entry.getValue().toString(UTF_8)) : Optional.empty(),
                entry.getModRevision(),
                entry.getLease());
    }
}
