package dev.glasshive.testing;

import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import org.awaitility.core.ConditionTimeoutException;

/** Waits for something that another thread or process brings about. */
public final class Await {
    private Await() {}

    public static <T> void value(Callable<T> actual, T expected) {
        until(actual, expected::equals);
    }

    public static <T> T until(Callable<T> actual, Predicate<T> wanted) {
        AtomicReference<String> last = new AtomicReference<>("nothing");
        try {
            return await().pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    // Ever less often, or asking would take the cores from what is awaited.
                    .pollInterval((count, previous) -> Duration.ofMillis(Math.min(count, 40)))
                    .atMost(Duration.ofSeconds(30))
                    .until(actual, value -> {
                        last.set(String.valueOf(value));
                        return wanted.test(value);
                    });
        } catch (ConditionTimeoutException e) {
            throw new AssertionError("still " + last.get(), e);
        }
    }
}
