package dev.glasshive.worker.link;

import dev.glasshive.worker.host.RunMemory;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A worker's command line.
 *
 * @param runtimes as {@link dev.glasshive.worker.host.Runtimes#descriptor} writes them
 * @param folder the worker's own folder, inside the server's private one
 */
public record WorkerArguments(
        int id,
        String runtimes,
        int slots,
        long maxBuffered,
        Optional<RunMemory> runMemory,
        Path folder,
        Path nativeFolder,
        List<Path> customOps) {
    private static final RunMemory NO_LIMIT = new RunMemory(0, 0);

    public static WorkerArguments parse(String[] args) {
        return new WorkerArguments(
                Integer.parseInt(args[0]),
                args[1],
                Integer.parseInt(args[2]),
                Long.parseLong(args[3]),
                Optional.of(new RunMemory(Long.parseLong(args[4]), Long.parseLong(args[5])))
                        .filter(plan -> !plan.equals(NO_LIMIT)),
                Path.of(args[6]),
                Path.of(args[7]),
                Stream.of(args).skip(8).map(Path::of).toList());
    }

    public List<String> args() {
        RunMemory plan = runMemory.orElse(NO_LIMIT);
        return Stream.concat(
                        Stream.of(
                                id,
                                runtimes,
                                slots,
                                maxBuffered,
                                plan.runBytes(),
                                plan.bufferBytes(),
                                folder,
                                nativeFolder),
                        customOps.stream())
                .map(Object::toString)
                .toList();
    }

    public SocketAddress socket(String name) {
        return UnixDomainSocketAddress.of(folder.resolve(name));
    }
}
