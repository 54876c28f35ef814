package dev.glasshive.cli.outside;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;

/** The page in Chromium. Its screenshots are left in {@code target}. */
abstract class PageTestBase {
    static final String ROW = Rest.input("FP32", "[1,1]", "[1]");
    static final String WRONG = Rest.input("FP32", "[1,1,1]", "[1]");

    ChromeDriver browser;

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

    void press(CharSequence... keys) {
        new Actions(browser).sendKeys(keys).perform();
    }

    void awaitText(String... parts) {
        Await.until(
                () -> browser.findElement(By.tagName("body")).getText(),
                text -> Stream.of(parts).allMatch(text::contains));
    }

    /** Opens the page at an address such as {@code /models?by=p99}. */
    void open(Glasshive server, String address) {
        browser.get("http://127.0.0.1:" + server.port("metrics") + "/#" + address);
    }

    /** Reads in one step, since a refresh may replace an element between finding it and reading it. */
    String text(String selector) {
        return (String) browser.executeScript(
                "return [...document.querySelectorAll(arguments[0])].map(node => node.innerText).join('\\n')",
                selector);
    }

    void awaitIn(String selector, String... parts) {
        Await.until(() -> text(selector), text -> Stream.of(parts).allMatch(text::contains));
    }

    double number(String expression) {
        return ((Number) browser.executeScript("return " + expression)).doubleValue();
    }

    void click(String linkText) {
        browser.findElement(By.linkText(linkText)).click();
    }

    static void call(Glasshive server, String model, int times, String body) {
        IntStream.range(0, times).forEach(i -> server.rest().infer(model, body));
    }

    String background() {
        return browser.findElement(By.tagName("body")).getCssValue("background-color");
    }

    void screenshot(String name) {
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
