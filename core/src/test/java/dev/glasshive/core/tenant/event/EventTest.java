package dev.glasshive.core.tenant.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EventTest {
    private record Evicted(int worker, @Nullable String node, String forModel) {}

    private record Nested(List<Evicted> items, Map<String, String> labels) {}

    private record Counted(AtomicInteger reads) {
        @Override
        public AtomicInteger reads() {
            reads.incrementAndGet();
            return reads;
        }
    }

    @Test
    void theOwnersNameFollowsTheFieldsOfTheBody() {
        Event event = new Event(EventType.EVICTED, List.of(), 0, new Event.OwnedBody(new Evicted(1, null, "m"), "f"));

        assertThat(line(event))
                .isEqualTo("{\"type\":\"EVICTED\",\"time\":\"1970-01-01T00:00:00Z\","
                        + "\"evicted\":{\"worker\":1,\"for_model\":\"m\",\"framework\":\"f\"},\"sequence\":\"7\"}\n");
    }

    @Test
    void theBodyIsEncodedOnceAndOnlyWhenAStreamSendsIt() {
        AtomicInteger reads = new AtomicInteger();
        Event event = new Event(EventType.FAILURE, List.of(), 0, new Counted(reads));
        assertThat(reads).hasValue(0);

        assertThat(line(event)).isEqualTo(line(event));
        assertThat(reads).hasValue(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a", "\"", "\1", "é", "模", "😀"})
    void theWeightCoversTheEncodedEvent(String character) {
        String text = character.repeat(1000);
        Nested body = new Nested(List.of(new Evicted(1, text, text)), Map.of(text, text));
        Event event = new Event(EventType.EVICTED, List.of(), 0, new Event.OwnedBody(body, text));

        assertThat(event.weight).isBetween(event.encode().length, 2 * event.encode().length);
    }

    private static String line(Event event) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        event.writeTo(out, "7");
        return out.toString(UTF_8);
    }
}
