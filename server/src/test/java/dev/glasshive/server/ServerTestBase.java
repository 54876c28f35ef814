package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Rest;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a repository and a server that it fills and starts. */
abstract class ServerTestBase {
    @TempDir
    Path repository;

    @TempDir
    Path state;

    TestServer server;

    @BeforeEach
    void createServer() {
        server = new TestServer(repository, state);
    }

    @AfterEach
    void closeServer() {
        server.close();
    }

    /** Gives a server that has yet to be started, on the same repository and state. */
    TestServer restart() {
        server.close();
        createServer();
        return server;
    }

    static List<String> data(List<Rest.Reply> replies) {
        return replies.stream().map(Rest.Reply::data).toList();
    }

    static void assertRefused(Rest.Reply reply, int status, String... parts) {
        assertThat(reply.status() + " " + reply.error())
                .startsWith(status + " ")
                .contains(parts);
    }
}
