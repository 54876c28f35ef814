package dev.glasshive.core.state;

import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Keys and values with revisions. Every method may block, and throws a {@link StoreException} if it cannot do its work.
 * A change is durable before its method returns. A failed change is not stored, unless the message says that it may be.
 */
public interface Store extends AutoCloseable {
    /** The revision of a key that does not exist. */
    long ABSENT = 0;

    /**
     * A key's current state, or its state after a change.
     *
     * @param value empty if the key has been deleted
     * @param revision that of the key's last change; it is higher than that of every earlier change in the store
     */
    record Entry(String key, Optional<String> value, long revision) {}

    Optional<Entry> get(String key);

    /** Sets the key, or deletes it if the value is empty. Returns false if the key's revision is not {@code expected}. */
    boolean compareAndSet(String key, long expected, Optional<String> value);

    /**
     * Gives the listener each current key with this prefix, and then each change in order, until the returned task is
     * run. A change that is made through this object reaches the listener before the change's method returns.
     */
    Runnable watch(String prefix, Consumer<Entry> listener);

    // The methods below matter only if other servers change the store too.

    /**
     * Runs a step that decides by what the listeners have seen, and then writes. The listeners get all earlier changes
     * first. The step is run again if another server writes before it does, so it must have no effect before its write.
     */
    default <T> T atomically(Supplier<T> step) {
        return step.get();
    }

    /** Gives the listener each later change that this object has not acknowledged. It may also get some that it has. */
    default void watchOthers(String prefix, Consumer<Entry> listener) {}

    /**
     * Starts to deliver other servers' changes as they come. Before that, they are delivered only ahead of a step or a
     * write.
     */
    default void follow() {}

    @Override
    void close();
}
