package dev.glasshive.forest.boosted;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.WeakHashMap;

/** Keeps one instance of equal values, for as long as something else refers to it. Thread-safe. */
final class Interner<T> {
    private final Map<T, WeakReference<T>> instances = new WeakHashMap<>();

    synchronized T intern(T value) {
        WeakReference<T> reference = instances.get(value);
        T known = reference == null ? null : reference.get();
        if (known != null) {
            return known;
        }
        instances.put(value, new WeakReference<>(value));
        return value;
    }
}
