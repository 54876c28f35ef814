package dev.glasshive.core.request;

import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.Tensor;
import dev.glasshive.metrics.prometheus.Exposition;
import dev.glasshive.testing.Scrape;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;

/** Real calls and metrics on a manual clock, with callers that need no socket. Everything runs on the test's thread. */
public final class CallFixture {
    public static final Duration TIMEOUT = Duration.ofSeconds(60);

    public final ManualTimers timers = new ManualTimers();
    public final Telemetry telemetry = new Telemetry(
            new MetricsSettings(
                    List.of("model"),
                    20_000,
                    List.of(),
                    List.of(),
                    Duration.ofSeconds(30),
                    Duration.ofMinutes(6),
                    Optional.empty(),
                    Optional.empty(),
                    Duration.ZERO),
            1,
            false,
            List.of(),
            timers,
            Runnable::run);
    public final Calls calls =
            new Calls(timers, telemetry.requests(), new BufferBudget(1 << 20, timers), Runnable::run, TIMEOUT);

    public static ModelSource source(String name, ModelSettings settings) {
        return new ModelSource(
                name, 1, "1", Path.of(name + ".onnx"), name + ".onnx", "onnx", settings, null, false, null);
    }

    public ModelMetrics.Meters meters(ModelSource source) {
        return telemetry.models().open(source, "", new ModelStats(telemetry.historyBudget(), HistoryKey.ofModel("m")));
    }

    /** The sum of a family's samples in a scrape. */
    public double metric(String name) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        try {
            telemetry.scrape(Exposition.negotiate(null, null), text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Scrape.parse(text.toString(StandardCharsets.UTF_8)).sum(name);
    }

    /** Begins a call whose inputs {@code x} and {@code bias} have one row each. */
    public Caller begin(float x, float bias) {
        return new Caller(List.of(floats("x", shape(1), x), floats("bias", shape(1), bias)));
    }

    /** Keeps every reply that it gets: a value, or the outcome of a refusal. */
    public final class Caller implements Exchange {
        public final Call call;
        public final List<Object> replies = new ArrayList<>();
        private final List<Tensor> inputs;

        private Caller(List<Tensor> inputs) {
            this.inputs = inputs;
            call = calls.begin(this);
            call.startDeadline(Optional.empty());
            call.lease().take(100);
        }

        @Override
        public Executor home() {
            return Runnable::run;
        }

        @Override
        public SocketAddress caller() {
            return null;
        }

        @Override
        public long decodingWork() {
            return 0;
        }

        @Override
        public void decode(RequestBuilder request) {
            inputs.forEach(
                    input -> request.input(input.name(), "FP32", input.shape()).setRaw(input.data()));
        }

        @Override
        public void answer(List<Tensor> outputs, Map<String, Object> parameters) {
            if (call.succeed(0)) {
                replies.add(outputs.get(0).data().getFloat());
            }
        }

        @Override
        public void refuse(Refusal refusal) {
            replies.add(refusal.outcome());
        }
    }
}
