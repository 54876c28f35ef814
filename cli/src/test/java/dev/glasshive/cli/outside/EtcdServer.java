package dev.glasshive.cli.outside;

import dev.glasshive.cli.Program;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A real etcd on loopback. */
final class EtcdServer implements AutoCloseable {
    final String url;
    private final List<Object> command = new ArrayList<>();
    private Program program;

    EtcdServer(Path folder, String scheme, Object... flags) throws IOException {
        url = scheme + "://127.0.0.1:" + freePort();
        String peers = "http://127.0.0.1:" + freePort();
        command.addAll(List.of(
                "etcd",
                "--data-dir",
                folder.resolve("etcd"),
                "--listen-client-urls",
                url,
                "--advertise-client-urls",
                url,
                "--listen-peer-urls",
                peers,
                "--initial-advertise-peer-urls",
                peers,
                "--initial-cluster",
                "default=" + peers,
                "--heartbeat-interval",
                50,
                "--election-timeout",
                250));
        command.addAll(List.of(flags));
        start();
    }

    void start() throws IOException {
        program = new Program(Map.of(), command.toArray());
        program.awaitOutput("ready to serve client requests");
    }

    /** Starts it again with the snapshot's contents. */
    void restore(Path snapshot) throws IOException {
        close();
        Path data = snapshot.resolveSibling("restored");
        Object peers = command.get(command.indexOf("--listen-peer-urls") + 1);
        control(
                "snapshot",
                "restore",
                snapshot,
                "--data-dir",
                data,
                "--initial-cluster",
                "default=" + peers,
                "--initial-advertise-peer-urls",
                peers);
        command.set(command.indexOf("--data-dir") + 1, data);
        start();
    }

    boolean isWatched() {
        return !new Rest(URI.create(url).getPort())
                .get("/metrics")
                .text()
                .contains("etcd_debugging_mvcc_watcher_total 0");
    }

    /** Runs etcdctl, and gives what it prints. */
    String control(Object... arguments) throws IOException {
        return Program.outputOf(Stream.concat(Stream.of("etcdctl", "--endpoints", url), Stream.of(arguments))
                .toArray());
    }

    Program program() {
        return program;
    }

    @Override
    public void close() {
        program.close();
    }

    static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }
}
