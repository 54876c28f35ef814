package dev.glasshive.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.MessageLite;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.common.Threads;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.metrics.Registry;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.Peer;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.host.SizeEstimate;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.WorkerArguments;
import dev.glasshive.worker.link.wire.Headers.LoadReply;
import dev.glasshive.worker.link.wire.Headers.LoadRequest;
import dev.glasshive.worker.link.wire.Headers.RunReply;
import dev.glasshive.worker.link.wire.Headers.RunRequest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two runtimes side by side: in one host, and behind the link as a worker serves it. */
class WorkerMainTest {
    private static final RuntimeMetric SHARED = counter("shared_total");
    private static final InferenceRequest REQUEST = new InferenceRequest(List.of(), List.of());

    private final Runtimes runtimes = Runtimes.of(Map.of(Runtimes.ONNX, new First(), "second", new Second()));

    /** A runtime whose models give one empty output, which is named after the runtime. */
    public abstract static class Named implements ModelRuntime {
        @Override
        public String platform() {
            return getClass().getSimpleName();
        }

        @Override
        public List<RuntimeMetric> metrics() {
            return List.of(SHARED, counter(platform() + "_total"));
        }

        @Override
        public LoadedModel load(Path file, ModelContext context) {
            metrics().forEach(metric -> context.record(metric, 1));
            return new NamedModel(new Signature(List.of(), List.of()), Optional.empty(), List.of(), platform());
        }
    }

    public static final class First extends Named {
        List<Path> operators;

        @Override
        public void addOperators(List<Path> libraries) {
            operators = libraries;
        }
    }

    public static final class Second extends Named {}

    private record NamedModel(Signature signature, Optional<String> mergeHazard, List<Path> dataFiles, String output)
            implements LoadedModel {
        @Override
        public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation) {
            return List.of(new Tensor(output, DataType.FP32, new long[] {0}, ByteBuffer.allocate(0)));
        }

        @Override
        public void close() {}
    }

    @Test
    void oneHostLoadsEachModelWithTheRuntimeThatItNames() throws ModelException {
        ModelHost host =
                new ModelHost(runtimes, Registry.builder().withoutThread().build(), Optional.empty());
        LoadedModel first = load(host, "onnx");
        LoadedModel second = load(host, "second");

        assertThat(Stream.of(first.run(REQUEST, 0, new Cancellation()), second.run(REQUEST, 0, new Cancellation())))
                .map(outputs -> outputs.get(0).name())
                .containsExactly("First", "Second");
        assertThatThrownBy(() -> load(host, "forest"))
                .isInstanceOf(ModelException.class)
                .hasMessageContainingAll("needs the runtime 'forest'", "'onnx'", "'second'");
        assertThat(runtimes.metrics())
                .map(RuntimeMetric::name)
                .containsExactly("shared_total", "First_total", "Second_total");
    }

    @Test
    void onlyOnnxRuntimeIsGivenTheCustomOperators() throws ModelException {
        runtimes.start(1, Path.of("native"), List.of(Path.of("ops.so")));

        assertThat(((First) runtimes.get("onnx")).operators).containsExactly(Path.of("ops.so"));
    }

    @Test
    void aWorkerMakesTheRuntimesOfItsCommandLineAndTakesTheNameFromEachLoad(@TempDir Path folder) throws Exception {
        List<String> line = new WorkerArguments(
                        0, runtimes.descriptor(), 1, 1 << 20, Optional.empty(), folder, folder, List.of())
                .args();
        WorkerArguments arguments = WorkerArguments.parse(line.toArray(String[]::new));
        try (SystemTimers timers = new SystemTimers();
                Transport transport = Transport.start(1, Threads.named("io"));
                Agent server = Link.agent("server", 0, 1 << 20, transport, timers, RpcMetrics.unexported())) {
            WorkerMain.serve(Runtimes.instantiate(arguments.runtimes()), transport, timers, arguments);
            Peer worker =
                    server.connect("worker", arguments.socket(Link.WORK_SOCKET)).join();

            assertThat(load(worker, 1, "second").hasError()).isFalse();
            assertThat(load(worker, 2, "onnx").hasError()).isFalse();
            assertThat(load(worker, 3, "forest").getError()).contains("needs the runtime 'forest'");
            assertThat(List.of(run(worker, 1), run(worker, 2))).containsExactly("Second", "First");
        }
    }

    private static LoadedModel load(ModelHost host, String runtime) throws ModelException {
        return host.load(
                        runtime,
                        "m",
                        "1",
                        Path.of("m"),
                        Optional.empty(),
                        Map.of(),
                        new SizeEstimate(0, 0, 0),
                        warning -> {})
                .model();
    }

    private static LoadReply load(Peer worker, long replica, String runtime) throws IOException {
        LoadRequest request = LoadRequest.newBuilder()
                .setReplica(replica)
                .setRuntime(runtime)
                .setName("m")
                .setVersion("1")
                .setFile("m")
                .build();
        return LoadReply.parseFrom(call(worker, Link.LOAD, request));
    }

    private static String run(Peer worker, long replica) throws IOException {
        return RunReply.parseFrom(call(
                        worker,
                        Link.RUN,
                        RunRequest.newBuilder().setReplica(replica).build()))
                .getOutputs(0)
                .getName();
    }

    private static ByteBuffer call(Peer worker, int method, MessageLite request) {
        return worker.call(method, Message.of(request.toByteArray()), TimeUnit.SECONDS.toNanos(20))
                .reply()
                .join()
                .part(0);
    }

    private static RuntimeMetric counter(String name) {
        return new RuntimeMetric(name, "A count.", RuntimeMetric.Type.COUNTER, List.of());
    }
}
