package dev.glasshive.cli.outside;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A real etcd of three members on loopback, which reach each other through proxies. */
final class EtcdMembers implements AutoCloseable {
    final List<EtcdServer> members = new CopyOnWriteArrayList<>();
    private final Map<String, FaultProxy> proxies = new ConcurrentHashMap<>();

    EtcdMembers(Path folder) throws IOException {
        List<Integer> ports = List.of(EtcdServer.freePort(), EtcdServer.freePort(), EtcdServer.freePort());
        List<FaultProxy> fronts = new ArrayList<>();
        for (int port : ports) {
            fronts.add(new FaultProxy(port));
        }
        List<String> peers =
                fronts.stream().map(proxy -> "http://127.0.0.1:" + proxy.port()).toList();
        String all = IntStream.range(0, 3)
                .mapToObj(i -> "e" + i + "=" + peers.get(i))
                .collect(Collectors.joining(","));
        // A member is ready only once a second has started.
        IntStream.range(0, 3)
                .mapToObj(i -> CompletableFuture.runAsync(
                        () -> {
                            try {
                                EtcdServer member = new EtcdServer(
                                        folder.resolve("e" + i),
                                        "http",
                                        "--name",
                                        "e" + i,
                                        "--listen-peer-urls",
                                        "http://127.0.0.1:" + ports.get(i),
                                        "--initial-advertise-peer-urls",
                                        peers.get(i),
                                        "--initial-cluster",
                                        all,
                                        "--election-timeout",
                                        1000);
                                members.add(member);
                                proxies.put(member.url, fronts.get(i));
                            } catch (IOException e) {
                                throw new UncheckedIOException(e);
                            }
                        },
                        task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);
    }

    String urls() {
        return members.stream().map(member -> member.url).collect(Collectors.joining(","));
    }

    /** Clients still reach the member. */
    void cutOff(EtcdServer member) throws IOException {
        String id = member.control("endpoint", "status").split(", ")[1];
        for (Map.Entry<String, FaultProxy> proxy : proxies.entrySet()) {
            proxy.getValue().answer = request ->
                    proxy.getKey().equals(member.url) || request.contains("X-Server-From: " + id)
                            ? FaultProxy.reply(503, "")
                            : Optional.empty();
            proxy.getValue().dropConnections();
        }
    }

    @Override
    public void close() throws IOException {
        members.forEach(EtcdServer::close);
        for (FaultProxy proxy : proxies.values()) {
            proxy.close();
        }
    }
}
