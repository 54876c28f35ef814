package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.Tls;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options with which a client proves who it is, and checks who the server is. */
final class ClientCredentials {
    @Option(
            names = "--admin-token-file",
            paramLabel = "FILE",
            description = "The server's, for changes. Default: $GLASSHIVE_ADMIN_TOKEN_FILE")
    private @Nullable Path tokenFile;

    @Option(names = "--tls-ca", paramLabel = "FILE", description = "Trusts these certificates in place of the JVM's.")
    private @Nullable Path authorities;

    @Option(
            names = "--tls-cert",
            paramLabel = "FILE",
            description = "A certificate of its own, for a server that asks for one.")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "That certificate's key.")
    private @Nullable Path key;

    Optional<String> token() {
        return Optional.ofNullable(tokenFile)
                .or(() -> Optional.ofNullable(System.getenv(Setting.ADMIN_TOKEN_FILE.variable()))
                        .filter(path -> !path.isBlank() && !path.equals(Setting.NONE))
                        .map(Path::of))
                .map(AccessPolicy::readToken);
    }

    boolean wantTls() {
        return authorities != null || certificate != null || key != null;
    }

    SSLContext tls() throws IOException {
        if ((certificate == null) != (key == null)) {
            throw new SettingsException("--tls-cert and --tls-key go together");
        }
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    certificate == null
                            ? null
                            : Tls.identity(certificate, requireNonNull(key), "--tls-")
                                    .getKeyManagers(),
                    authorities == null
                            ? null
                            : Tls.trust(authorities, "--tls-ca").getTrustManagers(),
                    null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IOException("TLS cannot be set up: " + e.getMessage(), e);
        }
    }
}
