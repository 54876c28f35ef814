package dev.glasshive.core.state;

import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Keys and values with revisions. Every method may block, and throws a {@link StoreException} if it cannot do its work.
 * A change is durable before its method returns. One that has failed is not stored, unless the message says that it may be.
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

    // The methods below matter only if other servers change it too.

    /**
     * Runs a step that decides by what the listeners have been told, and then writes. They are told of every earlier change
     * first, and the step is run again if another comes before its write. So it must do nothing else until it has written.
     */
    default <T> T atomically(Supplier<T> step) {
        return step.get();
    }

    /** Tells the listener of each later change that this object has not acknowledged. It may also hear of one that it has. */
    default void watchOthers(String prefix, Consumer<Entry> listener) {}

    /** Until this is called, listeners hear of others' changes only before a step or a write. */
    default void follow() {}

    @Override
    void close();
}
