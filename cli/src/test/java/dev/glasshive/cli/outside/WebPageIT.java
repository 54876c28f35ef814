package dev.glasshive.cli.outside;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;

/** All pages, driven by the keyboard, of one server and of a cluster. */
class WebPageIT extends PageTestBase {
    private static final String TAG = "<img src=x onerror=\"document.title='run'\"> #?%+";

    @Test
    void aClustersPageShowsItsNodesAndNamesOneThatDoesNotAnswer(@TempDir Path folder) throws IOException {
        try (Mesh mesh = new Mesh(folder, 1).start("a", "wb")) {
            mesh.nodes.values().forEach(node -> node.rest().infer("m1", ROW));
            String origin = "http://127.0.0.1:" + mesh.node("a").port("metrics");

            browser.get(origin + "/#/model/m1");
            awaitText("on " + mesh.holders("m1").get(0), "2 requests in the last");
            // Only the other node sees these requests, and only the two together make a report of 42.
            call(mesh.node("wb"), "m1", 40, WRONG);
            browser.get(origin + "/#/");
            awaitIn("#incidents", "1 ONGOING", "m1", "40 requests affected");
            awaitIn("#changes", "Node 'a': The server started.", "Node 'wb': The server started.");
            awaitText("CLUSTER", "42 in the last 5 minutes");
            browser.get(origin + "/#/model/m1?since=7d");
            awaitText("40 of 42 requests were invalid");
            browser.get(origin + "/#/workers");
            awaitText(mesh.leader() + " (leader)", "wb/0 (process");
            screenshot("nodes");
            mesh.node("wb").program().signal("STOP");
            awaitText("Without the figures of wb, which did not answer.");
        }
    }

    @Test
    void aRolloutAndACanaryShowTheirSidesAndTheirReasons(@TempDir Path repository) throws IOException {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        Files.writeString(repository.resolve("m/model.yaml"), "rollout: {shadow: 10, max_disagreement: 5%}");
        Files.writeString(repository.resolve("junk.onnx"), "junk");
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0)) {
            Models.times(2).write(repository.resolve("m/2/model.onnx"));
            server.rest().post("/v2/repository/models/m/load", "");
            open(server, "/");
            awaitIn("#rollouts", "shadow", "1 to 2", "Waiting for traffic");
            call(server, "m", 10, ROW);
            click("m");
            awaitIn("#rollout", "rolled back", "Old, 1: shadow", "New, 2: shadow", "disagree on 10 of 10 rows");
            awaitText("version 1 (default), 2");
            screenshot("rollout");

            Map.of("versions", "'target':'m','version':2", "broken", "'target':'junk'")
                    .forEach((name, target) -> Stream.of("'target':'m','version':1", target + ",'canary_percent':30")
                            .forEach(fields -> server.ops()
                                    .send("PUT", "/api/v1/vmodels/" + name, Rest.json("{" + fields + "}"))));
            open(server, "/frameworks");
            awaitIn("tr[data-key=versions]", "m, version 1", "m, version 2", "30%");
            awaitIn("tr[data-key=broken]", "0%, of 30%", "not an ONNX model");
            call(server, "versions", 10, ROW);
            click("versions");
            Await.until(
                    () -> text("#versions tbody tr"),
                    rows -> rows.matches("(?s).*m, version 2\\t[^\\n]*\\t3\\t.*m, version 1\\t[^\\n]*\\t7\\t.*"));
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
            awaitText("Ready", "121", "No requests.");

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
            assertThat(text("th[aria-sort]")).isEqualTo("Affected");
            press(Keys.TAB, Keys.ENTER);
            awaitText("1 to 50 of 121");
            assertThat(text("th[aria-sort]")).isEqualTo("Model");
            press("/", "<IMG");
            awaitText("1 to 1 of 1");
            browser.findElement(By.cssSelector(".ranking tbody a")).sendKeys(Keys.ENTER);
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
}
