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

/** Follows the keys with one prefix: reads them in pages, watches them from there, and reads them anew if history is lost. */
public final class PrefixWatcher implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PrefixWatcher.class);
    private static final int PAGE = 1000;

    private final Etcd etcd;
    private final String prefix;
    private final Consumer<Update> listener;
    private final Thread thread;
    private volatile boolean closed;
    private volatile boolean wantsList;
    /** That up to which the listener has been told. */
    private long revision;

    /** A key, without the prefix, as a change has left it. {@code lease} is 0 for none. */
    public record Change(String key, Optional<String> value, long revision, long lease) {}

    /** Changes in order or, if it is {@code whole}, all keys as of a revision, by name. */
    public record Update(boolean whole, List<Change> changes, long revision) {}

    /** Tells the listener of all that is there before it returns, and of the rest on a thread of its own. */
    public PrefixWatcher(Etcd etcd, String prefix, Consumer<Update> listener) {
        this.etcd = etcd;
        this.prefix = prefix;
        this.listener = listener;
        list();
        thread = Threads.named("etcd-watch").newThread(this::run);
        thread.start();
    }

    /** For a reader who has found that it lags. */
    void readAnew() {
        wantsList = true;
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
                if (wantsList || page(etcd.key(prefix), 1, 0).getHeader().getRevision() < revision) {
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
                wantsList = true;
                etcd.pause();
            }
        }
    }

    /** Every page is of the first one's revision. If that is compacted meanwhile, this fails, and is tried again. */
    private void list() {
        wantsList = true;
        List<Change> all = new ArrayList<>();
        GetResponse page = page(etcd.key(prefix), PAGE, 0);
        long listed = page.getHeader().getRevision();
        page.getKvs().forEach(entry -> all.add(changeOf(entry, true)));
        while (page.isMore()) {
            page = page(page.getKvs().get(page.getKvs().size() - 1).getKey().concat(Etcd.bytes("\0")), PAGE, listed);
            page.getKvs().forEach(entry -> all.add(changeOf(entry, true)));
        }
        wantsList = false;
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
        BlockingQueue<Object> heard = new LinkedBlockingQueue<>();
        Client client = etcd.client();
        // Without a leader, a member that is cut off would go on saying nothing.
        WatchOption options = WatchOption.builder()
                .isPrefix(true)
                .withRevision(revision + 1)
                .withRequireLeader(true)
                .withProgressNotify(true)
                .build();
        io.etcd.jetcd.Watch.Watcher watcher = client.getWatchClient()
                .watch(etcd.key(prefix), options, heard::add, heard::add, () -> heard.add("ended"));
        try {
            while (!closed && !wantsList && client == etcd.client()) {
                Object next = heard.poll(1, TimeUnit.SECONDS);
                if (next instanceof WatchResponse response) {
                    take(response);
                } else if (next != null) {
                    wantsList |= next instanceof CompactedException;
                    watcher.close();
                    etcd.pause();
                    return;
                }
            }
        } finally {
            watcher.close();
        }
    }

    private void take(WatchResponse response) {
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
