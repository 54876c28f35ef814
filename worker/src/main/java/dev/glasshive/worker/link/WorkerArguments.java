package dev.glasshive.worker.link;

import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * A worker's command line.
 *
 * @param runtimes as {@link dev.glasshive.worker.host.Runtimes#descriptor} writes them
 * @param folder the worker's own folder, inside the server's private one
 */
public record WorkerArguments(
        int id, String runtimes, int slots, long maxBuffered, Path folder, Path nativeFolder, List<Path> customOps) {
    public static WorkerArguments parse(String[] args) {
        return new WorkerArguments(
                Integer.parseInt(args[0]),
                args[1],
                Integer.parseInt(args[2]),
                Long.parseLong(args[3]),
                Path.of(args[4]),
                Path.of(args[5]),
                Stream.of(args).skip(6).map(Path::of).toList());
    }

    public List<String> args() {
        return Stream.concat(Stream.of(id, runtimes, slots, maxBuffered, folder, nativeFolder), customOps.stream())
                .map(Object::toString)
                .toList();
    }

    public SocketAddress socket(String name) {
        return UnixDomainSocketAddress.of(folder.resolve(name));
    }
}
