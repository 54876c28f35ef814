package dev.glasshive.server.store;

import java.util.Optional;
import java.util.function.Consumer;

/**
 * Keys and values with revisions. Every method may block, and throws a {@link StoreException} if it cannot do its work,
 * in which case nothing has changed. A change is durable before its method returns.
 */
public interface Store extends AutoCloseable {
    /** The revision of a key that does not exist. */
    long ABSENT = 0;

    /**
     * A key as it is, or as a change has left it.
     *
     * @param value empty once it has been deleted
     * @param revision of the change, which is above that of every earlier one in the store
     */
    record Entry(String key, Optional<String> value, long revision) {}

    Optional<Entry> get(String key);

    /** Sets the key, or deletes it if the value is empty. False if its revision is not {@code expected}. */
    boolean compareAndSet(String key, long expected, Optional<String> value);

    /**
     * Tells the listener of each key that has this prefix now, and then of each change, in order, until the result is
     * run. It hears of a change that is made through this object before that returns.
     */
    Runnable watch(String prefix, Consumer<Entry> listener);

    @Override
    void close();
}
