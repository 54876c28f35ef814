package dev.glasshive.forest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.testing.Forests;
import dev.glasshive.testing.LibraryAnswers.Exchange;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LibraryAnswersTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.MATCH_NONE, names = "XGBOOST_1_2.*")
    void areThoseOfTheLibraryThatSavedTheFile(Forests sample) throws ModelException {
        Exchange expected = sample.answers().matrix();
        try (LoadedModel model = new Loader(folder).load(sample.bytes())) {
            assertThat(expected.differenceFrom(Loader.run(model, expected))).isLessThanOrEqualTo(expected.tolerance());
        }
    }
}
