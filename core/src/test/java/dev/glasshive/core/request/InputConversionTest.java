package dev.glasshive.core.request;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.FP64;
import static dev.glasshive.inference.DataType.UINT64;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static dev.glasshive.testing.Tensors.strings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.testing.Tensors;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class InputConversionTest {
    private final BufferBudget budget = new BufferBudget(1 << 30, new ManualTimers());

    @Provide
    Arbitrary<DataType> numeric() {
        return Arbitraries.of(DataType.class).filter(type -> type != BYTES);
    }

    /** Exact arithmetic is the reference: a value arrives as the nearest that the datatype has, or is refused. */
    @Property(tries = 4000, seed = "1")
    void aNumberSurvivesButForRoundingOrIsRefused(
            @ForAll("numeric") DataType from, @ForAll("numeric") DataType to, @ForAll long seed) {
        Tensor sent = nearALimitOrRandom(from, new Random(seed));
        Contract contract = contract(to, List.of(1L), List.of());
        double rough = from.isFloatingPoint() ? Elements.nextFloat(sent.data(), from) : 0;
        boolean finite = Double.isFinite(rough);

        if (finite ? !holds(to, exact(sent)) : !to.isFloatingPoint()) {
            assertThatThrownBy(() -> convert(contract, List.of(sent)))
                    .isInstanceOf(Refusal.class)
                    .hasMessageContainingAll("input 'sent': the value at index 0 is ", to + " cannot hold");
            return;
        }
        Tensor result = convert(contract, List.of(sent));
        if (!finite) {
            assertThat((Double) Elements.nextFloat(result.data(), to)).isEqualTo((Double) rough);
        } else if (to.isFloatingPoint()) {
            assertNearest(result, exact(sent));
        } else {
            assertThat(exact(result)).isEqualByComparingTo(exact(sent));
        }
    }

    @Example
    void anIntegerJustPastATieIsRoundedOnce() {
        long value = (1L << 60) + (1L << 36) + 1;

        assertThat(convert(contract(FP32, List.of(1L), List.of()), List.of(longs("x", shape(1), value))))
                .isEqualTo(floats("x", shape(1), 0x1.000002p60f));
    }

    @Property(tries = 200, seed = "2")
    void columnsInAnyOrderMakeTheSameMatrix(
            @ForAll @IntRange(max = 5) int rows, @ForAll @IntRange(min = 1, max = 6) int width, @ForAll long seed) {
        Random random = new Random(seed);
        float[] expected = new float[rows * width];
        List<Column> columns = new ArrayList<>();
        List<Tensor> sent = new ArrayList<>();
        for (int column = 0; column < width; column++) {
            long[] values = random.longs(rows, 0, 4).toArray();
            int kind = random.nextInt(3);
            List<?> categories = List.of(List.of(), List.of(2L, 1L, 0L), List.of("2", "1", "0"))
                    .get(kind);
            for (int row = 0; row < rows; row++) {
                expected[row * width + column] =
                        kind == 0 ? values[row] : values[row] == 3 ? Float.NaN : 2 - values[row];
            }
            String name = "c" + column;
            columns.add(new Column(name, categories));
            sent.add(
                    kind == 2
                            ? strings(
                                    name,
                                    IntStream.range(0, rows)
                                            .mapToObj(row -> "" + values[row])
                                            .toArray(String[]::new))
                            : longs(name, random.nextBoolean() ? shape(rows) : shape(rows, 1), values));
        }
        Collections.shuffle(sent, random);

        assertThat(convert(contract(FP32, List.of(-1L, (long) width), columns), sent))
                .isEqualTo(floats("x", shape(rows, width), expected));
    }

    @Example
    void aModelMayHaveManyColumnsAndCategories() {
        int width = 50_000;
        List<Long> categories =
                IntStream.range(0, 200_000).mapToObj(i -> 2L * i).toList();
        List<Column> columns = IntStream.range(0, width)
                .mapToObj(i -> new Column("c" + i, i == 0 ? categories : List.of()))
                .toList();
        List<Tensor> sent = IntStream.range(0, width)
                .mapToObj(i -> longs("c" + (width - 1 - i), shape(1), 399_998))
                .toList();
        Contract contract = contract(FP32, List.of(-1L, (long) width), columns);

        ByteBuffer matrix = convert(contract, sent).data();

        assertThat(List.of(matrix.getFloat(), matrix.getFloat())).containsExactly(199_999f, 399_998f);
        assertThatThrownBy(() -> convert(contract, sent.subList(0, 2)))
                .hasMessageStartingWith("the request lacks the 49998 columns 'c0', 'c1', ")
                .hasMessageEndingWith("'c19', ...");
    }

    @Example
    void modelsWithEqualSignaturesShareOneIndex() {
        List<Column> columns = List.of(new Column("a", List.of()));

        Contract first = contract(FP32, List.of(-1L, 1L), columns);

        assertThat(first.index())
                .isSameAs(contract(FP32, List.of(-1L, 1L), columns).index());
        assertThat(first.signature().columns()).isEqualTo(columns);
    }

    @Example
    void aCopyTakesItsBytesFromTheLeaseAndANewNameOrShapeNeedsNone() {
        List<Tensor> sent = List.of(floats("other", shape(10_000), new float[10_000]));

        convert(contract(FP32, List.of(-1L, 1L), List.of()), sent);
        assertThat(budget.used()).isLessThan(1000);

        convert(contract(FP64, List.of(-1L, 1L), List.of()), sent);
        assertThat(budget.used()).isBetween(80_000L, 82_000L);
    }

    @Example
    void aForwardedRequestIsNotConvertedAgain() {
        RequestBuilder request = new RequestBuilder(contract(FP64, List.of(1L), List.of()), budget.lease(), true);

        assertThatThrownBy(() -> request.input("x", "FP32", shape(1))).hasMessageContaining("expected datatype FP64");
    }

    private Tensor convert(Contract contract, List<Tensor> sent) {
        RequestBuilder request = new RequestBuilder(contract, budget.lease(), false);
        sent.forEach(input ->
                request.input(input.name(), input.type().name(), input.shape()).setRaw(input.data()));
        return request.build().inputs().get(0);
    }

    private static Contract contract(DataType type, List<Long> shape, List<Column> columns) {
        TensorSpec input = new TensorSpec("x", type, shape, false, List.of());
        return new Contract(
                new Signature(List.of(input), List.of(input), columns), Map.of(), true, 0, InputRules.CONVERT);
    }

    /** Random bits are seldom a whole number, or at the end of a range, so most values are next to a power of two. */
    private static Tensor nearALimitOrRandom(DataType type, Random random) {
        if (type == DataType.BOOL || random.nextInt(3) == 0) {
            return Tensors.random("sent", type, shape(1), random);
        }
        int power = List.of(0, 1, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 128).get(random.nextInt(13));
        BigInteger value = BigInteger.ONE.shiftLeft(power).add(BigInteger.valueOf(random.nextInt(3) - 1));
        value = random.nextBoolean() ? value : value.negate();
        return ofBits(
                type,
                switch (type) {
                    case FP64 -> Double.doubleToLongBits(value.doubleValue());
                    case FP32 -> Float.floatToIntBits(value.floatValue());
                    case FP16, BF16 -> HalfFloats.of(type).fromDouble(value.doubleValue());
                    default -> value.longValue();
                });
    }

    private static Tensor ofBits(DataType type, long bits) {
        ByteBuffer data = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putLong(0, bits);
        return new Tensor("sent", type, shape(1), data.limit(type.width()));
    }

    private static BigDecimal exact(Tensor tensor) {
        if (tensor.type().isFloatingPoint()) {
            return new BigDecimal(Elements.nextFloat(tensor.data(), tensor.type()));
        }
        long bits = Elements.nextInteger(tensor.data(), tensor.type());
        return new BigDecimal(tensor.type() == UINT64 ? Long.toUnsignedString(bits) : Long.toString(bits));
    }

    private static boolean holds(DataType type, BigDecimal value) {
        if (type.isFloatingPoint()) {
            // Halfway between the largest finite value and the next power of two, rounding overflows.
            double limit = switch (type) {
                case FP16 -> 0x1p16 - 0x1p4;
                case BF16 -> 0x1p128 - 0x1p119;
                default -> 0x1p128 - 0x1p103;
            };
            return type == FP64 || value.abs().compareTo(new BigDecimal(limit)) < 0;
        }
        if (value.stripTrailingZeros().scale() > 0) {
            return false;
        }
        int bits = type == DataType.BOOL ? 1 : 8 * type.width();
        BigInteger whole = value.toBigIntegerExact();
        return type.name().startsWith("INT")
                ? whole.bitLength() < bits
                : whole.signum() >= 0 && whole.bitLength() <= bits;
    }

    /** Checks that neither neighbour of the result is nearer, and that a tie has gone to the even one. */
    private static void assertNearest(Tensor result, BigDecimal wanted) {
        DataType type = result.type();
        long bits = ByteBuffer.allocate(8)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(result.data())
                .getLong(0);
        BigDecimal error = exact(result).subtract(wanted).abs();
        for (Tensor neighbour : List.of(ofBits(type, bits - 1), ofBits(type, bits + 1))) {
            if (Double.isFinite(Elements.nextFloat(neighbour.data(), type))) {
                assertThat(exact(neighbour).subtract(wanted).abs().compareTo(error))
                        .isGreaterThanOrEqualTo((int) (bits & 1));
            }
        }
    }
}
