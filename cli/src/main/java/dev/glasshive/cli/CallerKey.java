package dev.glasshive.cli;

import dev.glasshive.api.security.AccessPolicy;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option of a command that sends inference requests, for a server that has {@code --callers}. */
final class CallerKey {
    @Option(
            names = "--key-file",
            paramLabel = "FILE",
            description = "Holds the key to send as Authorization: Bearer, for a server with --callers.")
    private @Nullable Path file;

    /** Returns the value of the Authorization header, if a key is given. */
    Optional<String> authorization() {
        return Optional.ofNullable(file).map(path -> "Bearer " + AccessPolicy.readToken(path, "--key-file"));
    }
}
