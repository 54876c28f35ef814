package dev.glasshive.core.model.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;

/** The store's keys with one prefix, where the last write wins. Its methods block. */
public record StoreTable(Store store, String prefix) {
    /** Reads a stored value. A refusal of it becomes a {@link StoreException}. */
    public static <T> T decode(Store.Entry entry, Function<JsonFields, T> reader) {
        try {
            return reader.apply(JsonFields.read(entry.value().orElse("").getBytes(UTF_8)));
        } catch (Refusal e) {
            throw new StoreException(
                    "the stored state is damaged at " + Text.quote(entry.key()) + ": " + e.getMessage(), e);
        }
    }

    public void forEach(BiConsumer<String, JsonFields> reader) {
        store.watch(prefix, decoding((name, fields) -> reader.accept(name, fields.orElseThrow())))
                .run();
    }

    /** See {@link Store#watch}. The value is empty for a key that has been deleted. */
    public void watch(BiConsumer<String, Optional<JsonFields>> listener) {
        store.watch(prefix, decoding(listener));
    }

    /** See {@link Store#watchOthers}. */
    public void watchOthers(BiConsumer<String, Optional<JsonFields>> listener) {
        store.watchOthers(prefix, decoding(listener));
    }

    public List<String> names() {
        List<String> names = new ArrayList<>();
        forEach((name, fields) -> names.add(name));
        return names;
    }

    public boolean has(String name) {
        return store.get(prefix + name).isPresent();
    }

    public void put(String name, String value) {
        set(prefix + name, Optional.of(value));
    }

    public void remove(String name) {
        set(prefix + name, Optional.empty());
    }

    private Consumer<Store.Entry> decoding(BiConsumer<String, Optional<JsonFields>> listener) {
        return entry -> {
            String name = entry.key().substring(prefix.length());
            if (entry.value().isEmpty()) {
                listener.accept(name, Optional.empty());
            } else {
                decode(entry, fields -> {
                    listener.accept(name, Optional.of(fields));
                    return true;
                });
            }
        };
    }

    /** Writes nothing if nothing changes. */
    private void set(String key, Optional<String> value) {
        Optional<Store.Entry> present = store.get(key);
        while (!present.flatMap(Store.Entry::value).equals(value)
                && !store.compareAndSet(key, present.map(Store.Entry::revision).orElse(Store.ABSENT), value)) {
            present = store.get(key);
        }
    }
}
