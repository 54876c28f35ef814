package dev.glasshive.core.model.vmodel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.testing.Rest;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class VModelDefinitionTest {
    private static final VModelReferences.Reference OLD = new VModelReferences.Reference("old", OptionalLong.empty());
    private static final VModelReferences.Reference NEW =
            new VModelReferences.Reference("n\"\uD83D\uDC1D", OptionalLong.of(7));

    @Test
    void anyHundredRequestsInARowHoldTheShare() {
        for (int percent = 0; percent <= 100; percent++) {
            VModelDefinition canary = VModelDefinition.of(OLD, Optional.empty()).withTarget(NEW, percent);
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
        VModelDefinition definition = VModelDefinition.of(OLD, Optional.of("id"))
                .withTarget(NEW, 100)
                .switched()
                .withTarget(OLD, 5);

        assertThat(definition.encode()).isEqualTo(stored);
        assertThat(VModelDefinition.decode(JsonFields.read(stored.getBytes(UTF_8))))
                .isEqualTo(definition);
    }
}
