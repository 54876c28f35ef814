package dev.glasshive.cluster.membership;

import dev.glasshive.common.FileReloader;
import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.core.config.ClusterSettings;
import dev.glasshive.core.config.ReloadingSslContext;
import dev.glasshive.core.config.SecretFiles;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.config.Tls;
import dev.glasshive.rpc.Credentials;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.List;
import javax.net.ssl.SSLException;

/** Derives the credentials and address of the link between nodes. Bad settings throw a {@link SettingsException}. */
public final class LinkSetup {
    private static final int MIN_SECRET_LENGTH = 16;

    private LinkSetup() {}

    public static boolean usesTls(ServerSettings server, ClusterSettings cluster) {
        return cluster.tlsCert().isPresent() || server.access().tlsCert().isPresent();
    }

    public static Credentials credentials(ServerSettings server, ClusterSettings cluster, FileReloader reloader) {
        byte[] secret = SecretFiles.read(cluster.secretFile(), "--cluster-secret-file", MIN_SECRET_LENGTH);
        AccessSettings ports = server.access();
        return new Credentials(
                secret,
                cluster.tlsCert()
                        .map(chain -> encryption(chain, cluster.tlsKey().orElseThrow(), "--cluster-tls-", reloader))
                        .or(() -> ports.tlsCert()
                                .map(chain -> encryption(chain, ports.tlsKey().orElseThrow(), "--tls-", reloader))));
    }

    public static String advertisedHost(ServerSettings server, ClusterSettings cluster) {
        InetAddress listening = new InetSocketAddress(server.host(), 0).getAddress();
        if (cluster.advertisedHost().isPresent() || listening == null || !listening.isAnyLocalAddress()) {
            return cluster.advertisedHost().orElse(server.host().replaceAll("[\\[\\]]", ""));
        }
        try {
            InetAddress own = InetAddress.getLocalHost();
            if (!own.isLoopbackAddress()) {
                return own.getHostAddress();
            }
        } catch (UnknownHostException e) {
            // The message below says all that is needed.
        }
        throw new SettingsException(
                "this machine's name gives no address at which other nodes could reach it; set --advertise-host");
    }

    /** See {@link Credentials.Encryption} for why any certificate is taken. */
    private static Credentials.Encryption encryption(Path chain, Path key, String flags, FileReloader reloader) {
        try {
            return new Credentials.Encryption(
                    ReloadingSslContext.watching(
                            List.of(chain, key), flags + "cert", () -> Tls.serverBuilder(chain, key, flags), reloader),
                    SslContextBuilder.forClient()
                            .sslProvider(SslProvider.JDK)
                            .trustManager(InsecureTrustManagerFactory.INSTANCE)
                            .endpointIdentificationAlgorithm(null)
                            .build());
        } catch (SSLException e) {
            throw new SettingsException("--cluster-tls-cert: TLS cannot be set up: " + e.getMessage(), e);
        }
    }
}
