package dev.glasshive.core.model.rollout;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.Tensors;
import java.util.List;
import org.junit.jupiter.api.Test;

class AnswerComparisonTest {
    @Test
    void scoresMayMoveWhileTheLikeliestClassStays() {
        Agreement found = AnswerComparison.of(
                List.of(floats(2, 0.875f, 0.125f, 0.375f, 0.625f)),
                List.of(floats(2, 0.625f, 0.375f, 0.75f, 0.25f)),
                "id");

        assertThat(found).isEqualTo(new Agreement(1, 2, 1, 4, 1.25, 0.375, List.of("id"), 0));
    }

    @Test
    void besideALabelOnlyTheLabelDecides() {
        assertThat(AnswerComparison.of(
                                List.of(labels(1, 2, 3), floats(3, 1, 1, 1)),
                                List.of(labels(1, 2, 4), floats(3, 5, 5, 5)),
                                null)
                        .disagreeingRows())
                .isOne();
    }

    @Test
    void withoutALabelANumberMustStayWithinAHundredth() {
        Agreement found = AnswerComparison.of(
                List.of(floats(4, 100, 100, Float.NaN, 1)),
                List.of(floats(4, 100.5f, 102, Float.NaN, Float.NaN)),
                null);

        assertThat(found.disagreeingRows()).isEqualTo(2);
        assertThat(found.maxDifference()).isEqualTo(2);
    }

    @Test
    void anotherLengthDisagreesAndAnotherTypeOrNameIsAMismatch() {
        assertThat(AnswerComparison.of(List.of(labels(1, 2)), List.of(labels(1)), null)
                        .disagreeingRows())
                .isEqualTo(2);
        assertThat(AnswerComparison.of(List.of(labels()), List.of(labels()), null)
                        .disagreeingRows())
                .isZero();
        assertThat(AnswerComparison.mismatch(List.of(labels(1)), List.of(floats(1, 1))))
                .contains("has no output 'label'");
        assertThat(AnswerComparison.mismatch(List.of(floats(1, 1)), List.of(floats(1, 1, 2, 3))))
                .contains("gives the output 'score' as FP32 [N, 3], and not as FP32 [N, 1]");
        assertThat(AnswerComparison.mismatch(List.of(labels(1)), List.of(floats(1, 1), labels(2))))
                .isEmpty();
    }

    private static Tensor floats(int rows, float... values) {
        return Tensors.floats("score", new long[] {rows, values.length / rows}, values);
    }

    private static Tensor labels(long... values) {
        return Tensors.longs("label", new long[] {values.length}, values);
    }
}
