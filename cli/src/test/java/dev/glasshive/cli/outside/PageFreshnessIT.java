package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;

/** The page says what it knows, and how old that is. */
class PageFreshnessIT extends PageTestBase {
    /** Makes the next so many replies of the status seem to take a minute, and counts those replies. */
    private static final String SLOW_REPLIES = """
            const [now, get] = [performance.now.bind(performance), fetch];
            let skipped = 0;
            Object.assign(window, { slow: 1, replies: 0 });
            performance.now = () => now() + skipped;
            window.fetch = async (url, options) => {
              const reply = await get(url, options);
              if (url.includes("status")) {
                skipped += window.slow-- > 0 ? 60000 : 0;
                window.replies++;
              }
              return reply;
            };""";

    @TempDir
    Path repository;

    @Test
    void aServerThatHasStoppedIsNotShownAsReadyAndNoDataIsNotShownAsNoErrors() throws IOException {
        Models.times(1).write(repository.resolve("m.onnx"));
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0)) {
            call(server, "m", 1, ROW);
            open(server, "/");
            awaitText("Ready", "No errors.", "Live");
        }

        awaitText("Not live", "The server does not answer. These figures are from");
        assertThat(text(".tile")).contains("Unknown").doesNotContain("Ready");
        browser.executeScript("document.body.style.paddingBottom = '3000px'; scrollTo(0, 300)");
        assertThat(number("document.querySelector('#problem').getBoundingClientRect().top"))
                .isZero();

        browser.executeScript("location.hash = '#/model/m'");
        awaitText("No figures");
        assertThat(browser.findElement(By.tagName("main")).getText()).isEqualTo("m");
        browser.executeScript("location.hash = '#/'");
        Await.value(() -> browser.findElement(By.tagName("main")).getText(), "");
    }

    @Test
    void oneSlowReplyDoesNotSlowTheRefreshesButSeveralDo() throws IOException {
        Models.times(1).write(repository.resolve("m.onnx"));
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0)) {
            open(server, "/queues");
            awaitText("Live");

            browser.executeScript(SLOW_REPLIES);
            Await.until(() -> text("#freshness") + number("replies"), seen -> {
                assertThat(seen).doesNotContain("every 20 s");
                return seen.endsWith("2.0");
            });

            browser.executeScript("window.slow = 3");
            awaitText("Live, every 20 s");
        }
    }

    @Test
    void aWorkersDeathAndARestartShowOnTheOverviewAndItsCharts() throws IOException {
        Models.times(1).write(repository.resolve("m.onnx"));
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 1)) {
            call(server, "m", 3, ROW);
            open(server, "/");
            awaitText("Ready");

            server.program().children().forEach(ProcessHandle::destroyForcibly);

            awaitIn("#changes", "worker died", "Worker 0 ");
            awaitIn(".tile", "a worker died at");
            server.program().terminate();
            server.program().awaitExit();
        }
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0)) {
            open(server, "/");

            awaitIn(".tile", "started at", "3 in the last 5 minutes");
            assertThat(text("#changes .pill").lines()).containsExactly("restart", "worker died", "restart");
            Await.until(
                    () -> number("document.querySelectorAll('.mark button[aria-label*=\"worker died\"]').length"),
                    flags -> flags == 2);
            screenshot("restarted");
        }
    }
}
