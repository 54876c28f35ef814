package dev.glasshive.forest;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class LightgbmTextTest {
    @TempDir
    static Path folder;

    static Stream<Arguments> samples() {
        return LibraryFiles.samples("model.txt");
    }

    @MethodSource("samples")
    @FuzzTest
    void runsOrIsRefusedWithAMessage(byte[] bytes) throws IOException, ModelException {
        LibraryFiles.check(folder, bytes);
    }
}
