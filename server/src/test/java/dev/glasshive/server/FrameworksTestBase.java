package dev.glasshive.server;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.TestFramework;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A repository whose folder {@code _team} holds models that are not scanned: {@code two.onnx} and {@code three.onnx}. */
abstract class FrameworksTestBase extends ServerTestBase {
    private final List<TestFramework> opened = new ArrayList<>();

    @BeforeEach
    void writeModels() {
        Models.times(2).write(repository.resolve("_team/two.onnx"));
        Models.times(3).write(repository.resolve("_team/three.onnx"));
    }

    @AfterEach
    @Override
    void closeServer() {
        opened.forEach(TestFramework::close);
        super.closeServer();
    }

    @Override
    TestServer restart() {
        opened.forEach(TestFramework::close);
        return super.restart();
    }

    TestFramework subscribe(String fields) {
        TestFramework framework = new TestFramework(server.ops, fields);
        opened.add(framework);
        return framework;
    }

    void disconnect(TestFramework framework) {
        framework.close();
        Await.value(() -> server.ops.scrape().sum("glasshive_framework_subscribed", "framework_id", framework.id), 0.0);
    }

    String answer(String model) {
        return server.rest.infer(model, TestServer.row(1)).data();
    }

    Map<String, Double> tally(String family, TestFramework framework) {
        return server.ops
                .scrape()
                .tally("glasshive_framework_" + family + "_total", "type", "framework_id", framework.id);
    }
}
