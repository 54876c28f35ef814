package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.core.state.Store;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The tests that every implementation of {@link Store} must pass. */
public abstract class StoreContract {
    /** Opens the store. Within one test, each call opens the same data. */
    protected abstract Store open();

    @Test
    void randomChangesAgreeWithAMapAcrossRestartsAndWatchersHearThemInOrder() {
        Random random = new Random(1);
        Map<String, Store.Entry> expected = new HashMap<>();
        long last = 0;
        for (int restart = 0; restart < 3; restart++) {
            try (Store store = open()) {
                Map<String, Store.Entry> watched = new HashMap<>();
                store.watch(
                        "a/",
                        entry -> watched.compute(
                                entry.key(), (key, old) -> entry.value().isPresent() ? entry : null));
                for (int i = 0; i < 25; i++) {
                    String key = List.of("a/", "a/\uD83D\uDC1D", "a/'; --", "a/\0x", "b/")
                            .get(random.nextInt(5));
                    long present = expected.containsKey(key) ? expected.get(key).revision() : Store.ABSENT;
                    Optional<String> value =
                            random.nextInt(4) == 0 ? Optional.empty() : Optional.of("é" + random.nextInt());

                    assertThat(store.compareAndSet(key, present + 1, value)).isFalse();
                    assertThat(store.compareAndSet(key, present, value)).isTrue();

                    assertThat(store.get(key).flatMap(Store.Entry::value)).isEqualTo(value);
                    expected.compute(key, (same, old) -> store.get(key).orElse(null));
                    if (value.isPresent()) {
                        assertThat(expected.get(key).revision()).isGreaterThan(last);
                        last = expected.get(key).revision();
                    }
                    assertThat(watched.values())
                            .containsExactlyInAnyOrderElementsOf(expected.values().stream()
                                    .filter(entry -> entry.key().startsWith("a/"))
                                    .toList());
                }
            }
        }
    }

    @Test
    void aWatchEndsWhenItIsTold() {
        try (Store store = open()) {
            List<String> seen = new ArrayList<>();
            Runnable stop = store.watch("", entry -> seen.add(entry.key()));
            store.compareAndSet("early", Store.ABSENT, Optional.of(""));
            stop.run();
            store.compareAndSet("late", Store.ABSENT, Optional.of(""));

            assertThat(seen).containsExactly("early");
        }
    }

    @Test
    void aStepSeesItsOwnWritesAndOneThatThrowsWritesNothingMore() {
        try (Store store = open()) {
            assertThatThrownBy(() -> store.atomically(() -> {
                        store.compareAndSet("first", Store.ABSENT, Optional.of("1"));
                        store.compareAndSet(
                                "second",
                                Store.ABSENT,
                                store.get("first").orElseThrow().value());
                        throw new IllegalStateException("refused");
                    }))
                    .hasMessage("refused");
        }
        try (Store store = open()) {
            assertThat(store.get("second").orElseThrow().value()).contains("1");
        }
    }
}
