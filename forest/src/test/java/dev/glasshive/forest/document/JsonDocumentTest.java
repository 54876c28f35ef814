package dev.glasshive.forest.document;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.util.Arrays;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class JsonDocumentTest {
    /** The arrays are long enough to cross the ends of the buffers. */
    @Property(tries = 60, seed = "1")
    void arraysKeepTheirValuesBesideSkippedOnes(@ForAll long seed, @ForAll boolean spaces) throws Exception {
        Random random = new Random(seed);
        int narrowing = random.nextBoolean() ? 0 : 35;
        long[] longs = random.longs(random.nextInt(9000))
                .map(value -> value >> Math.max(narrowing, random.nextInt(64)))
                .toArray();
        float[] floats = new float[random.nextInt(5000)];
        for (int i = 0; i < floats.length; i++) {
            floats[i] = i < 3 ? i : Float.intBitsToFloat(random.nextInt());
        }
        String json = "{'[': '[1,2,', 'skip': %s, 'longs': %s, 'skip': [1, [2, {']': 3}]], 'floats': %s}"
                .formatted(
                        Arrays.toString(floats),
                        Arrays.toString(longs),
                        Arrays.toString(floats).replace(".0,", ","));

        Fields fields = parse(spaces ? json : json.replace(" ", ""));

        assertThat(fields.string("[")).isEqualTo("[1,2,");
        assertThat(fields.has("skip")).isFalse();
        assertThat(Arrays.mismatch(fields.longs("longs"), longs)).isEqualTo(-1);
        assertThat(Arrays.mismatch(fields.floats("floats"), floats)).isEqualTo(-1);
    }

    @Test
    void aFloatIsRoundedOnce() throws Exception {
        // As a double this is exactly halfway between two floats.
        assertThat(parse("{'x':[1.00000005960464477540]}").floats("x")).containsExactly(Math.nextUp(1f));
    }

    private static Fields parse(String json) throws Exception {
        byte[] bytes = json.replace('\'', '"').getBytes(UTF_8);
        return (Fields) JsonDocument.parse(new ByteArrayInputStream(bytes), Set.of("skip"), new HeapBudget());
    }
}
