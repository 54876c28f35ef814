package dev.glasshive.cli.outside;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;

/** The page in Chromium, driven by the keyboard. Its screenshots are left in {@code target}. */
class WebPageIT {
    private static final String TAG = "<img src=x onerror=\"document.title='run'\"> #?%+";
    private static final String ROW = Rest.input("FP32", "[1,1]", "[1]");

    private ChromeDriver browser;

    @BeforeEach
    void startTheBrowser() {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium"))
                .addArguments(
                        "--headless",
                        "--no-sandbox",
                        "--disable-gpu",
                        "--disable-dev-shm-usage",
                        "--disable-background-networking",
                        "--no-proxy-server",
                        "--window-size=1400,1100");
        options.setCapability("goog:loggingPrefs", Map.of("browser", "SEVERE"));
        browser = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
    }

    @AfterEach
    void stopTheBrowser() {
        browser.quit();
    }

    @Test
    void aClustersPageShowsItsNodesAndNamesOneThatDoesNotAnswer(@TempDir Path folder) throws IOException {
        try (Mesh mesh = new Mesh(folder, 1).start("a", "wb")) {
            mesh.nodes.values().forEach(node -> node.rest().infer("m1", ROW));
            String origin = "http://127.0.0.1:" + mesh.node("a").port("metrics");

            browser.get(origin + "/#/model/m1");
            awaitText("on " + mesh.holders("m1").get(0), "2 requests in the last");
            browser.get(origin + "/#/workers");
            awaitText(mesh.leader() + " (leader)", "wb/0 (process");
            screenshot("nodes");
            mesh.node("wb").program().signal("STOP");
            awaitText("Without the figures of wb, which did not answer.");
        }
    }

    @Test
    void anOperatorFindsAFailingModelWhoseNameIsATag(@TempDir Path repository) throws IOException {
        IntStream.range(100, 220).forEach(i -> Models.times(1).write(repository.resolve("m" + i + ".onnx")));
        Models.times(1).write(repository.resolve(TAG + ".onnx"));
        String path = URLEncoder.encode(TAG, UTF_8).replace("+", "%20");
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository)) {
            String origin = "http://127.0.0.1:" + server.port("metrics");
            browser.get(origin);
            awaitText("Ready", "121", "No errors.");

            server.rest().infer(path, ROW);
            server.rest()
                    .infer(
                            path,
                            Rest.json(
                                    "{'id':'<b>','inputs':[{'name':'<script>','datatype':'FP32','shape':[1],'data':[1]},"
                                            + "{'name':'<script>','datatype':'FP32','shape':[1],'data':[1]}]}"));
            awaitText(TAG, "requests that it cannot take");
            screenshot("overview");

            press("/");
            awaitText("1 to 50 of 121");
            press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ENTER);
            awaitText("51 to 100 of 121");
            press(Keys.TAB, Keys.ENTER);
            awaitText("1 to 50 of 121");
            assertThat(browser.findElement(By.cssSelector("th[aria-sort]")).getText())
                    .isEqualTo("Model");
            press("/", "<IMG");
            awaitText("1 to 1 of 1");
            browser.findElement(By.cssSelector("tbody a")).sendKeys(Keys.ENTER);
            awaitText(TAG, "1 of 2 requests was invalid", "<script>", "requests wait for it");
            assertThat(browser.getTitle()).startsWith(TAG);
            assertThat(browser.findElements(By.cssSelector("main img, main script, main b")))
                    .isEmpty();
            assertThat(browser.findElements(By.cssSelector(".uplot canvas"))).hasSize(2);

            String light = background();
            browser.findElement(By.id("theme")).sendKeys(Keys.ENTER);
            awaitText("was invalid");
            assertThat(background()).isNotEqualTo(light);
            screenshot("model");
            Map.of(
                            "Workers",
                            "(process ",
                            "Queues",
                            "bodies and replies",
                            "Scheduler",
                            "attempts failed",
                            "Frameworks",
                            "No framework has")
                    .forEach((page, text) -> {
                        browser.findElement(By.linkText(page)).sendKeys(Keys.ENTER);
                        awaitText(text);
                        screenshot(page.toLowerCase(Locale.ROOT));
                    });
            assertThat(browser.manage().logs().get("browser").getAll()).isEmpty();
            assertThat((List<?>) browser.executeScript(
                            "return performance.getEntriesByType('resource').map(entry => entry.name)"))
                    .allMatch(url -> url.toString().startsWith(origin));
        }
        awaitText("The server does not answer");
    }

    private void press(CharSequence... keys) {
        new Actions(browser).sendKeys(keys).perform();
    }

    private void awaitText(String... parts) {
        Await.until(
                () -> browser.findElement(By.tagName("body")).getText(),
                text -> Stream.of(parts).allMatch(text::contains));
    }

    private String background() {
        return browser.findElement(By.tagName("body")).getCssValue("background-color");
    }

    private void screenshot(String name) {
        try {
            Files.write(Path.of("target", "page-" + name + ".png"), browser.getScreenshotAs(OutputType.BYTES));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Given no path, Selenium would download one. */
    private static File onPath(String program) {
        return Stream.of(System.getenv("PATH").split(File.pathSeparator))
                .map(folder -> new File(folder, program))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new AssertionError(program + " is not on the PATH"));
    }
}
