package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.FP64;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Long lists of FP32 values have a reader of their own. It must not differ from the JDK's or the parser's. */
class LongFloatListTest extends ServerTestBase {
    private final Random random = new Random(7);

    @BeforeEach
    void start() {
        server.with("FP32", Models.identity(FP32))
                .with("FP64", Models.identity(FP64))
                .start();
    }

    @ParameterizedTest
    @CsvSource({"UTF-8, ''", "UTF-8, \uFEFF", "UTF-16LE, ''"})
    void eachNumberIsRoundedOnceToTheNearestFloat(Charset charset, String mark) {
        List<String> numbers = Stream.generate(this::number).limit(30_000).toList();
        StringBuilder data = new StringBuilder();
        numbers.forEach(number ->
                data.append(List.of(",", ", ", ",\n  ").get(random.nextInt(3))).append(number));
        String body = mark
                + json("{'parameters':{'binary_data_output':true},")
                + input(FP32, "[" + numbers.size() + "]", "[" + data.substring(1) + "]")
                        .substring(1);

        Reply reply = server.rest.post("/v2/models/FP32/infer", body.getBytes(charset));

        assertThat(reply.status()).as(reply::text).isEqualTo(200);
        ByteBuffer floats = ByteBuffer.wrap(reply.body())
                .position(Integer.parseInt(reply.header("Inference-Header-Content-Length")))
                .order(ByteOrder.LITTLE_ENDIAN);
        for (String number : numbers) {
            assertThat(floats.getInt()).as(number).isEqualTo(Float.floatToIntBits(Float.parseFloat(number)));
        }
    }

    @ParameterizedTest
    @CsvSource({"[20], false", "'[2,10]', true"})
    void aDamagedListIsTakenOrRefusedJustAsOneOfDoubles(String shape, boolean nested) {
        String row = "0.5,-1.25, 2,\n3.0,10,0,-0.75,2.5e-1,4,8";
        String sound = nested ? "[[" + row + "],[" + row + "]]" : "[" + row + "," + row + "]";
        String damage = ",,[] \n-+.0\"xé\b";
        for (int i = 0; i < 400; i++) {
            int at = random.nextInt(sound.length());
            String data = sound.substring(0, at)
                    + (i % 4 == 0 ? "" : damage.charAt(random.nextInt(damage.length())))
                    + sound.substring(at + random.nextInt(2));

            Reply floats = server.rest.post(
                    "/v2/models/FP32/infer", input(FP32, shape, data).getBytes(UTF_8));
            Reply doubles = server.rest.post(
                    "/v2/models/FP64/infer", input(FP64, shape, data).getBytes(UTF_8));

            assertThat(floats.status()).as(data).isEqualTo(doubles.status());
            if (floats.status() == 200) {
                assertThat(values(floats)).as(data).isEqualTo(values(doubles));
            } else {
                assertThat(floats.error()).as(data).isEqualTo(doubles.error().replace("FP64", "FP32"));
            }
        }
    }

    @Test
    void aNumberThatIsTooLargeIsNamedWithItsPlace() {
        assertRefused(server.rest.infer("FP32", input(FP32, "[9]", "[1,2,3,4e38,5,6,7,8,9]")), 400, "index 3 is 4e38");
    }

    private static List<Float> values(Reply reply) {
        return reply.json()
                .at("/outputs/0/data")
                .valueStream()
                .map(JsonNode::floatValue)
                .toList();
    }

    private String number() {
        float value = (float) (random.nextGaussian() * Math.pow(10, random.nextInt(60) - 35));
        BigDecimal halfway = new BigDecimal(((double) value + Math.nextUp(value)) / 2);
        return switch (random.nextInt(6)) {
            case 0 -> Float.toString(value);
            case 1 -> Double.toString(random.nextDouble());
            case 2 -> Long.toString(random.nextLong() >> random.nextInt(64));
            case 3 ->
                List.of("0", "-0", "-0.0", "0e9", "1E+2", "1e-60", "1e0001").get(random.nextInt(7));
            case 4 -> halfway.round(new MathContext(1 + random.nextInt(30))).toString();
            default -> halfway.round(new MathContext(14 + random.nextInt(8))).toPlainString();
        };
    }
}
