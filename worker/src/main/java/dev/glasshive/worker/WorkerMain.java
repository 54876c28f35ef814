package dev.glasshive.worker;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.RunFolder;
import dev.glasshive.common.Signals;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.common.Threads;
import dev.glasshive.inference.ModelException;
import dev.glasshive.metrics.Registry;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.WorkerArguments;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The entry point of a worker process. It ends when the server closes its standard input, by choice or by dying. */
public final class WorkerMain {
    private WorkerMain() {}

    public static void main(String[] args) {
        WorkerArguments arguments = WorkerArguments.parse(args);
        // Ctrl-C reaches every process of the terminal, and the server still has requests to finish.
        Signals.handle("INT", () -> {});
        // ONNX Runtime's shutdown hook would free its environment under a run, which would look like a crash.
        Signals.handle("TERM", () -> Runtime.getRuntime().halt(Signals.TERMINATED));
        Thread starter = new Thread(() -> start(arguments), "glasshive-start");
        starter.start();
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            System.err.println("the server cannot be heard: " + e);
        }
        RunFolder.delete(requireNonNull(arguments.folder().getParent()));
        Runtime.getRuntime().halt(0);
    }

    private static void start(WorkerArguments arguments) {
        // The transport starts in parallel with the runtimes, since it takes as long as they do.
        CompletableFuture<Transport> transport = CompletableFuture.supplyAsync(
                () -> {
                    Transport loops = Transport.lending(1 + arguments.slots() / 8, Threads.named("io"));
                    loops.warmUp();
                    return loops;
                },
                task -> new Thread(task, "glasshive-start-io").start());
        try {
            Runtimes runtimes = Runtimes.instantiate(arguments.runtimes());
            runtimes.start(arguments.slots(), arguments.nativeFolder(), arguments.customOps());
            serve(runtimes, transport.join(), new SystemTimers(), arguments);
            System.out.println(Link.READY);
        } catch (ReflectiveOperationException | ModelException | IOException | RuntimeException | Error e) {
            System.err.println(ModelHost.describe(e));
            Runtime.getRuntime().halt(1);
        }
    }

    static void serve(Runtimes runtimes, Transport transport, Timers timers, WorkerArguments arguments)
            throws IOException {

        Registry registry =
                Registry.builder().withoutThread().linger(Duration.ZERO).build();
        String name = Link.nameOf(arguments.id());
        Agent work = Link.agent(
                name, arguments.slots(), arguments.maxBuffered(), transport, timers, new RpcMetrics(registry, 1, 1));
        ModelService models =
                new ModelService(new ModelHost(runtimes, registry, arguments.runMemory()), arguments, timers);
        work.handleAsync(Link.LOAD, models::load)
                .handleAsync(Link.UNLOAD, models::unload)
                .handle(Link.RUN, models::run)
                .handleQuick(Link.QUICK_RUN, models::run)
                .handleWithoutSlot(Link.SPARE_RUN, models::run)
                .listen(arguments.socket(Link.WORK_SOCKET));
        HeartbeatSource stats = new HeartbeatSource(arguments.id(), registry, work, models);
        Link.agent(name, 1, arguments.maxBuffered(), transport, timers, RpcMetrics.unexported())
                .handle(Link.HEARTBEAT, call -> stats.heartbeat())
                .listen(arguments.socket(Link.HEARTBEAT_SOCKET));
    }
}
