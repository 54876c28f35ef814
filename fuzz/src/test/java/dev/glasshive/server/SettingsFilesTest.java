package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.config.YamlMapping;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.format.MlServerSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;

class SettingsFilesTest {
    private static final List<String> FILES =
            List.of("m/model.yaml", "m/config.pbtxt", "m/model-settings.json", "settings.json", "glasshive.yaml");

    @TempDir
    static Path root;

    /** The first byte chooses the file. */
    @FuzzTest
    void areReadOrRefusedWithAMessage(byte[] bytes) throws IOException {
        Path file = root.resolve(FILES.get(bytes.length == 0 ? 0 : Math.floorMod(bytes[0] - '0', FILES.size())));
        Files.createDirectories(root.resolve("m"));
        Files.write(root.resolve("m/model.onnx"), new byte[0]);
        Files.write(file, Arrays.copyOfRange(bytes, Math.min(1, bytes.length), bytes.length));
        try {
            Repository repository = new Repository(root);
            // A model's own file never fails the look, nor makes the model vanish.
            assertThat(repository.scan(name -> false, name -> List.of()).stream()
                            .map(repository::read))
                    .anyMatch(versions -> !versions.isEmpty());
            readServersOwn();
        } finally {
            Files.delete(file);
        }
    }

    private static void readServersOwn() {
        try {
            MlServerSettings.read(root);
            YamlMapping file =
                    YamlMapping.read(root, root, "glasshive", List.of("memory", "timeout", "labels", Quotas.KEY));
            file.get("memory", text -> Values.size(text, 1L << 50));
            file.get("timeout", Values::duration);
            file.getList("labels", MetricsSettings::readLabels);
            Quotas.read(file);
        } catch (SettingsException refusal) {
            assertThat(refusal.getMessage()).containsAnyOf("settings.json", "glasshive.yaml");
        }
    }
}
