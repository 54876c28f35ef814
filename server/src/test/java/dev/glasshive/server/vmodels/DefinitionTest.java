package dev.glasshive.server.vmodels;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.server.catalog.Claims;
import dev.glasshive.server.request.JsonFields;
import dev.glasshive.testing.Rest;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class DefinitionTest {
    private static final Claims.Reference OLD = new Claims.Reference("old", OptionalLong.empty());
    private static final Claims.Reference NEW = new Claims.Reference("n\"\uD83D\uDC1D", OptionalLong.of(7));

    @Test
    void anyHundredRequestsInARowHoldTheShare() {
        for (int percent = 0; percent <= 100; percent++) {
            Definition canary = Definition.of(OLD, Optional.empty()).aimedAt(NEW, percent);
            assertThat(LongStream.range(percent * 37L, percent * 37L + 100)
                            .filter(canary::sendsToTarget)
                            .count())
                    .isEqualTo(percent);
        }
    }

    @Test
    void theStoredFormIsFixed() {
        String stored = Rest.json(
                "{'active':{'model':'n\\'\uD83D\uDC1D','version':'7'},'target':{'model':'old'},'previous':{'model':'old'},'canary_percent':5,'owner':'id'}");
        Definition definition = Definition.of(OLD, Optional.of("id"))
                .aimedAt(NEW, 100)
                .switched()
                .aimedAt(OLD, 5);

        assertThat(definition.encode()).isEqualTo(stored);
        assertThat(Definition.decode(JsonFields.read(stored.getBytes(UTF_8)))).isEqualTo(definition);
    }
}
