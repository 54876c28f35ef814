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
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the keys with one prefix: lists them in pages, watches them from there, and lists them again if history is
 * lost.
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

    /** A key, without the prefix, as a change has left it. {@code lease} is 0 for none. */
    public record Change(String key, Optional<String> value, long revision, long lease) {}

    /** Changes in order or, if {@code full}, all keys as of a revision, sorted by name. */
    public record Update(boolean full, List<Change> changes, long revision) {}

    /** Gives the listener all current keys before it returns, and later changes on a thread of its own. */
    public PrefixWatcher(Etcd etcd, String prefix, Consumer<Update> listener) {
        this.etcd = etcd;
        this.prefix = prefix;
        this.listener = listener;
        list();
        thread = Threads.named("etcd-watch").newThread(this::run);
        thread.start();
    }

    /** Lists all keys again, for a listener that has found itself behind etcd. */
    void relist() {
        needsList = true;
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
    }

    private void run() {
        while (!closed) {
            try {
                // A watch from a revision that a restored etcd has not reached would wait for it in silence.
                if (needsList || page(etcd.key(prefix), 1, 0).getHeader().getRevision() < revision) {
                    list();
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

    /**
     * All pages are read at the first one's revision. If etcd compacts that meanwhile, the listing fails and is
     * retried.
     */
    private void list() {
        needsList = true;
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
        listener.accept(new Update(true, all, listed));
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
            listener.accept(new Update(false, changes, revision));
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
