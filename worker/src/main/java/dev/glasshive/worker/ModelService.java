package dev.glasshive.worker;

import dev.glasshive.common.Threads;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.rpc.IncomingCall;
import dev.glasshive.rpc.Message;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.host.SizeEstimate;
import dev.glasshive.worker.link.Wire;
import dev.glasshive.worker.link.WireParameters;
import dev.glasshive.worker.link.WorkerArguments;
import dev.glasshive.worker.link.wire.Headers.LoadReply;
import dev.glasshive.worker.link.wire.Headers.LoadRequest;
import dev.glasshive.worker.link.wire.Headers.RunReply;
import dev.glasshive.worker.link.wire.Headers.RunRequest;
import dev.glasshive.worker.link.wire.Headers.UnloadRequest;
import dev.glasshive.worker.triton.TritonSetup;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;

/** A worker's models, and the calls that load, run and free them. */
final class ModelService {

    private static final int MAX_PENDING_WARNINGS = 16;

    private final ModelHost host;
    private final long maxOutputBytes;
    private final Timers timers;
    private final Map<Long, LoadedReplica> replicas = new ConcurrentHashMap<>();
    private final Set<Long> running = ConcurrentHashMap.newKeySet();

    /** The server sends no more loads at once than this pool has threads. */
    private final ExecutorService loaders;

    private final ExecutorService closer = Threads.unmeasuredPool("unload", 1);

    /** A loaded model, and the warnings that will go out with its next reply. */
    private record LoadedReplica(ModelHost.Hosted hosted, Queue<String> warnings) {}

    ModelService(ModelHost host, WorkerArguments arguments, Timers timers) {
        this.host = host;
        this.maxOutputBytes = arguments.maxBuffered();
        this.timers = timers;
        this.loaders = Threads.unmeasuredPool("load", ModelHost.loadThreads(arguments.slots()));
    }

    long excessBytes() {
        return host.excessBytes();
    }

    /** The runs that are computing now. */
    Set<Long> running() {
        return running;
    }

    CompletableFuture<Message> load(IncomingCall call) throws IOException {
        LoadRequest request = LoadRequest.parseFrom(call.request().part(0));
        CompletableFuture<Message> reply = new CompletableFuture<>();
        loaders.execute(() -> {
            if (!reply.complete(Message.of(load(request).toByteArray()))) {
                close(request.getReplica());
            }
        });
        return reply;
    }

    CompletableFuture<Message> unload(IncomingCall call) throws IOException {
        long replica = UnloadRequest.parseFrom(call.request().part(0)).getReplica();
        CompletableFuture<Message> reply = new CompletableFuture<>();
        // CompletableFuture.supplyAsync would skip the task if the call were cancelled.
        closer.execute(() -> {
            try {
                close(replica);
            } finally {
                reply.complete(Message.EMPTY);
            }
        });
        return reply;
    }

    Message run(IncomingCall call) throws IOException {
        RunRequest request = RunRequest.parseFrom(call.request().part(0));
        RunReply.Builder reply = RunReply.newBuilder().setWaitedNanos(call.waitedNanos());
        LoadedReplica replica = replicas.get(request.getReplica());
        List<Tensor> outputs = List.of();
        if (replica == null) {
            reply.setError("the model has been unloaded");
        } else {
            InferenceRequest batch = new InferenceRequest(
                    Wire.tensors(request.getInputsList(), call.request()),
                    request.getOutputsList(),
                    WireParameters.read(request.getParameters()),
                    request.getOutputParametersList().stream()
                            .map(WireParameters::read)
                            .toList(),
                    request.getId());
            Cancellation cancellation = new Cancellation();
            call.onCancel(cancellation::cancel);
            running.add(request.getRun());
            long start = timers.nanoTime();
            try {
                outputs = host.run(replica.hosted, batch, maxOutputBytes, cancellation);
                reply.setParameters(WireParameters.write(replica.hosted.model().replyParameters(batch, outputs)));
            } catch (ModelException | RuntimeException | Error e) {
                reply.setError(ModelHost.describe(e))
                        .setInvalid(e instanceof ModelException failure && failure.isInvalidRequest());
            }
            reply.setComputeNanos(timers.nanoTime() - start);
            running.remove(request.getRun());
            drain(replica.warnings, reply::addWarnings);
        }
        outputs.forEach(output -> reply.addOutputs(Wire.headOf(output)));
        return Wire.message(reply.build(), outputs);
    }

    private LoadReply load(LoadRequest request) {
        Queue<String> warnings = new LinkedBlockingQueue<>(MAX_PENDING_WARNINGS);
        LoadReply.Builder reply;
        try {
            ModelHost.Hosted hosted = host.load(
                    request.getRuntime(),
                    request.getName(),
                    request.getVersion(),
                    Path.of(request.getFile()),
                    request.hasConfig()
                            ? Optional.of(new TritonSetup(request.getConfig(), Path.of(request.getConfigFolder())))
                            : Optional.empty(),
                    request.getParametersMap(),
                    new SizeEstimate(request.getLeastBytes(), request.getExpectedBytes(), request.getMostBytes()),
                    warnings::offer);
            replicas.put(request.getReplica(), new LoadedReplica(hosted, warnings));
            reply = Wire.replyOf(hosted.facts());
        } catch (ModelException | RuntimeException e) {
            reply = LoadReply.newBuilder().setError(ModelHost.describe(e));
        }
        drain(warnings, reply::addWarnings);
        return reply.build();
    }

    private void close(long id) {
        LoadedReplica replica = replicas.remove(id);
        if (replica != null) {
            replica.hosted.close().run();
        }
    }

    private static void drain(Queue<String> warnings, Consumer<String> into) {
        for (String warning = warnings.poll(); warning != null; warning = warnings.poll()) {
            into.accept(warning);
        }
    }
}
