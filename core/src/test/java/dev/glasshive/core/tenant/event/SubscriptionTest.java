package dev.glasshive.core.tenant.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.testing.Rest;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Drives a subscription with a reader that takes each write only when the test says so. */
class SubscriptionTest {
    private static final int KEPT = 300;

    private final SystemTimers timers = new SystemTimers();
    private final EventLog log = new EventLog(() -> (long) KEPT * event(0).weight);
    private final Reader reader = new Reader();
    private final List<EventType> counted = new ArrayList<>();
    private int published;

    @AfterEach
    void stop() {
        timers.close();
    }

    @Test
    void aStalledReaderHoldsOneWriteAndThenGetsAGap() {
        Subscription stream = subscribe(Optional.empty());

        publish(10_000);
        assertThat(reader.lines).hasSize(1);
        assertThat(stream.backlog()).isEqualTo(KEPT);

        reader.catchUp();
        assertThat(reader.lines.get(1).at("/gap/reason").asText())
                .startsWith(10_000 - 1 - KEPT + " events were dropped");
        assertThat(reader.lines).hasSize(2 + KEPT).hasSameSizeAs(counted);
        assertThat(stream.backlog()).isZero();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5})
    void acrossStallsAndResumptionsEachEventComesOnceInOrderOrAGapSaysSo(int seed) {
        Random random = new Random(seed);
        String cursor = subscribe(Optional.empty()).cursor();
        int expected = 0;
        for (int step = 0; step < 200; step++) {
            publish(random.nextInt(4) == 0 ? random.nextInt(2 * KEPT) : random.nextInt(5));
            if (random.nextBoolean() || step == 199) {
                reader.catchUp();
            }
            boolean gap = false;
            for (JsonNode line : reader.lines) {
                if (!line.has("gap")) {
                    int number = Integer.parseInt(line.at("/failure/number").asText());
                    assertThat(gap ? number > expected : number == expected)
                            .as("%s after %s", line, expected)
                            .isTrue();
                    expected = number + 1;
                    cursor = line.path("sequence").asText();
                }
                gap = line.has("gap");
            }
            reader.lines.clear();
            if (random.nextInt(5) == 0) {
                reader.reconnect();
                subscribe(Optional.of(cursor));
            }
        }
        assertThat(expected).isEqualTo(published);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "junk", "0000000000000000-0"})
    void aCursorFromAnotherLogIsAGap(String cursor) {
        subscribe(Optional.of(cursor));

        assertThat(counted).containsExactly(EventType.GAP);
    }

    private Subscription subscribe(Optional<String> after) {
        Subscription stream = new Subscription(
                log, after, reader.sink(), new Subscription.Options("", Duration.ofHours(1), counted::add), timers);
        stream.start(Optional.empty(), true);
        return stream;
    }

    private void publish(int count) {
        for (int i = 0; i < count; i++) {
            log.append(event(published++));
        }
    }

    private static Event event(int number) {
        return new Event(EventType.FAILURE, List.of(), 0, new Numbered("%07d".formatted(number)));
    }

    private record Numbered(String number) {}

    private static final class Reader {
        final List<JsonNode> lines = new ArrayList<>();
        private final Queue<Runnable> unsent = new ArrayDeque<>();
        private CompletableFuture<Boolean> connection = new CompletableFuture<>();

        void catchUp() {
            while (!unsent.isEmpty()) {
                unsent.remove().run();
            }
        }

        void reconnect() {
            connection.complete(true);
            connection = new CompletableFuture<>();
            unsent.clear();
        }

        EventSink sink() {
            CompletableFuture<Boolean> closed = connection;
            return new EventSink() {
                @Override
                public void execute(Runnable task) {
                    task.run();
                }

                @Override
                public void write(byte[] bytes, Runnable sent) {
                    new String(bytes, UTF_8).lines().map(Rest::parse).forEach(lines::add);
                    unsent.add(sent);
                }

                @Override
                public void end() {
                    closed.complete(true);
                }

                @Override
                public void abort() {
                    closed.complete(true);
                }

                @Override
                public CompletableFuture<?> closed() {
                    return closed;
                }
            };
        }
    }
}
