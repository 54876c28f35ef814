package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

/** Finding one's way among 121 models, on a desk and on a phone. */
class PageNavigationIT extends PageTestBase {
    @TempDir
    Path repository;

    private Glasshive server;

    @BeforeEach
    void serve() throws IOException {
        IntStream.range(100, 220).forEach(i -> Models.times(1).write(repository.resolve("m" + i + ".onnx")));
        Models.times(1).write(repository.resolve("fraud/1/model.onnx"));
        Models.times(2).write(repository.resolve("fraud/2/model.onnx"));
        Files.writeString(repository.resolve("fraud/model.yaml"), "objective: {success: 99}");
        server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0);
    }

    @AfterEach
    void stop() {
        try {
            assertThat(browser.manage().logs().get("browser").getAll()).isEmpty();
        } finally {
            server.close();
        }
    }

    @Test
    void theAddressKeepsTheWindowAndBackRestoresTheList() {
        open(server, "/models?by=name&offset=50");
        awaitText("51 to 100 of 121");
        browser.findElement(By.cssSelector("option[value='24h']")).click();
        awaitText("the last 24 hours");
        browser.navigate().refresh();
        awaitText("the last 24 hours", "51 to 100 of 121");

        browser.executeScript("scrollTo(0, 600)");
        click("m180");
        awaitIn("h1", "m180");
        assertThat(browser.getCurrentUrl()).endsWith("#/model/m180?since=24h");
        browser.navigate().back();

        awaitText("51 to 100 of 121");
        Await.value(() -> number("scrollY"), 600.0);
        assertThat(text(":focus")).isEqualTo("m180");
    }

    @Test
    void theFocusStaysWithItsModelWhenRowsMove() {
        call(server, "m100", 2, ROW);
        call(server, "m101", 1, ROW);
        open(server, "/models?by=requests");
        awaitIn(".ranking tbody tr:first-child", "m100");
        browser.executeScript("document.querySelector('.ranking a').focus()");

        call(server, "m101", 5, ROW);

        awaitIn(".ranking tbody tr:first-child", "m101");
        assertThat(text(":focus")).isEqualTo("m100");
    }

    @Test
    void searchTrimsSpacesAndFindsAVModelWhichHasAPage() {
        assertThat(server.ops()
                        .send("PUT", "/api/v1/vmodels/live", Rest.json("{'target':'fraud'}"))
                        .status())
                .isEqualTo(200);
        call(server, "live", 4, ROW);
        call(server, "fraud", 2, ROW);
        open(server, "/");
        awaitText("Ready");
        press("/");
        awaitText("1 to 50 of 121");
        press(" m219 ");
        awaitText("1 to 1 of 1");

        browser.findElement(By.id("search")).sendKeys(Keys.chord(Keys.CONTROL, "a"), "LIV ");
        awaitText("VIRTUAL MODELS", "No model matches.");
        click("live");

        awaitText("a vmodel that stands for fraud", "4 requests in the last 5m");
    }

    @Test
    void anIncidentLeadsTheOverviewAndEachListAnswersItsOwnQuestion() {
        call(server, "fraud/versions/1", 30, ROW);
        call(server, "fraud", 30, WRONG);
        call(server, "fruad", 12, ROW);
        open(server, "/");

        awaitIn("main > :first-child", "2 ONGOING", "fraud", "Version 2 takes other inputs", "Try:");
        awaitText("Asked for, but does not exist", "fruad");
        assertThat(text(".lead").split("fraud"))
                .satisfiesExactly(
                        none -> assertThat(none).isEmpty(),
                        slowest -> assertThat(slowest).contains("The most time goes to"),
                        failing -> assertThat(failing).contains("takes other inputs"),
                        loaded -> assertThat(loaded).contains("It was loaded 2 times"));
        assertThat(text("main")).doesNotContain("No errors.");

        open(server, "/model/fraud");
        awaitText("Objective missed: 99% succeed (30 of 60 requests failed)");
        awaitIn("#versions", "version 1", "version 2", "30 (100%)");
        screenshot("versions");
    }

    @Test
    void anOffsetPastTheEndAnEmptyNameAndOnePointAreHandled() {
        open(server, "/models?offset=5000");
        awaitText("101 to 121 of 121");

        open(server, "/model/");
        awaitText("1 to 50 of 121");

        call(server, "m100", 1, ROW);
        open(server, "/model/m100");
        awaitText("1 request in the last 5m");
        // The plot lies right of its axis and above its labels, and has nothing in colour but the figures.
        Await.until(() -> number("""
                (canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
                  .filter((blue, at, all) => at % 4 === 2 && Math.abs(blue - all[at - 2]) > 80).length)
                (document.querySelector(".uplot canvas"))"""), coloured -> coloured > 0);
    }

    @Test
    void aPhoneShowsTheSortedColumnTheNameAndWholeIds() {
        String id = "0af7651916cd43dd8448eb211c80319c";
        call(server, "m219", 1, "{\"id\":\"" + id + "\"," + ROW.substring(1));
        browser.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", 390, "height", 800, "deviceScaleFactor", 1, "mobile", true));
        open(server, "/models?by=memory");
        awaitIn(".ranking tbody tr:first-child", "m219");
        assertThat(number("document.querySelector('td.sorted').getBoundingClientRect().right"))
                .isBetween(200.0, 390.0);
        screenshot("phone-models");

        open(server, "/models?by=name&offset=100");
        awaitText("101 to 121 of 121");
        click("m219");

        awaitText(id);
        assertThat(number("document.querySelector('h1').getBoundingClientRect().top"))
                .isBetween(0.0, 400.0);
        assertThat(number("document.documentElement.scrollWidth")).isEqualTo(390);
        assertThat(number("Math.max(...[...document.querySelectorAll('td[data-label=Id], td[data-label=Event]')]"
                        + ".map(cell => cell.offsetHeight))"))
                .as("at most two lines")
                .isBetween(10.0, 50.0);
        screenshot("phone-model");
    }
}
