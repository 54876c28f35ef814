package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.SettingsException;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Plugin;
import dev.glasshive.scheduler.plugin.ScorePlugin;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PluginsTest extends ServerTestBase {
    @TempDir
    Path folder;

    /** Keeps one model out, and fails the first time that it scores. */
    public static final class Picky implements FilterPlugin, ScorePlugin {
        private int scored;

        @Override
        public String name() {
            return "picky";
        }

        @Override
        public Status filter(Demand demand, Host host) {
            return demand.model().type().equals("banned") ? Status.unresolvable("not that type") : Status.success();
        }

        @Override
        public int score(Demand demand, Host host) {
            return MAX_SCORE / scored++;
        }
    }

    @BeforeEach
    void useTheFolder() {
        server.plugins = Optional.of(folder);
    }

    @Test
    void aPluginFromTheFolderDecidesIsMeasuredAndFailsOneAttemptOnly() throws IOException {
        writeJar(Picky.class.getName());
        server.weights = Map.of("picky", 5);
        server.with("m", Models.times(2))
                .with("out", Models.times(2), "type: banned")
                .start();

        CompletableFuture<Reply> reply = server.rest.inferLater("m", row(1));
        Await.value(() -> server.timers.hasAlarmIn(Duration.ofMillis(100)), true);
        assertThat(server.report("m").at("/placement/0").toString()).contains("backoff", "picky", "by zero");
        server.timers.advance(Duration.ofMillis(100));

        assertThat(reply.join().data()).isEqualTo("[2.0]");
        assertRefused(server.rest.infer("out", row(1)), 503, "not that type (picky)");
        assertThat(server.ops
                        .scrape()
                        .tally(
                                "glasshive_scheduler_plugin_execution_duration_seconds_count",
                                "status",
                                "plugin",
                                "picky"))
                .isEqualTo(Map.of("success", 3.0, "error", 1.0, "unresolvable", 1.0));
    }

    @Test
    void aFolderOrAWeightThatIsOfNoUseStopsTheStart() throws IOException {
        assertThatThrownBy(server::start)
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining("has no jar with the file");

        writeJar("no.such.Plugin");
        assertThatThrownBy(server::start).hasMessageContaining("no.such.Plugin");

        Files.writeString(folder.resolve("mine.jar"), "junk");
        assertThatThrownBy(server::start).hasMessageContaining("mine.jar is not a readable jar");

        server.plugins = Optional.empty();
        server.weights = Map.of("least_load", 2);
        assertThatThrownBy(server::start).hasMessageContaining("'least_load' has a weight, but is no score plugin");
    }

    private void writeJar(String className) throws IOException {

        try (JarOutputStream jar = new JarOutputStream(Files.newOutputStream(folder.resolve("mine.jar")))) {
            jar.putNextEntry(new JarEntry("META-INF/services/" + Plugin.class.getName()));
            jar.write(className.getBytes(UTF_8));
        }
    }
}
