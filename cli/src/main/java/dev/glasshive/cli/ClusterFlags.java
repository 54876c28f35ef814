package dev.glasshive.cli;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ClusterSettings;
import dev.glasshive.core.config.EtcdSettings;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The settings of a node of a cluster. */
final class ClusterFlags {
    static final Setting.Table NODE = new Setting.Table();

    private static final Setting<List<URI>> ETCD = NODE.add(
            "etcd",
            Setting.LIST,
            Setting.NONE,
            EtcdSettings::readEndpoints,
            "URLs of etcd; with them, the server joins a cluster.");
    private static final Setting<String> ETCD_PREFIX = NODE.add(
            "etcd-prefix",
            "TEXT",
            "/glasshive/",
            EtcdSettings::readPrefix,
            "Of the cluster's keys; each cluster needs its own.");
    private static final Setting<Optional<String>> ETCD_USER =
            NODE.optional("etcd-user", "NAME", Setting.NONE, name -> name, "For etcd's authentication.");
    private static final Setting<Optional<Path>> ETCD_PASSWORD_FILE =
            NODE.file("etcd-password-file", "Holds that user's password.");
    private static final Setting<Optional<Path>> ETCD_CA =
            NODE.file("etcd-ca", "The authorities of etcd's certificate, in place of the JVM's.");
    private static final Setting<Optional<Path>> ETCD_CERT =
            NODE.file("etcd-cert", "A client certificate for etcd, in PEM.");
    private static final Setting<Optional<Path>> ETCD_KEY = NODE.file("etcd-key", "Its private key.");
    static final Setting<Optional<String>> NODE_ID = NODE.optional(
            "node-id",
            "NAME",
            Setting.AUTO,
            ClusterSettings::readNodeId,
            "Unique in the cluster, and the instance in OTLP; auto is the advertised host and the RPC port.");
    private static final Setting<Optional<String>> ADVERTISE_HOST = NODE.optional(
            "advertise-host",
            "ADDRESS",
            Setting.AUTO,
            ClusterSettings::readNodeId,
            "Where other nodes reach this one; auto is --host, or the machine's address.");
    private static final Setting<Integer> RPC_PORT = NODE.port("rpc-port", 8083, "For the other nodes");
    private static final Setting<Optional<Path>> SECRET_FILE =
            NODE.file("cluster-secret-file", "Holds the secret that nodes prove to each other; --etcd needs it.");
    private static final Setting<Optional<Path>> TLS_CERT =
            NODE.file("cluster-tls-cert", "Encrypts the link between nodes; without it, --tls-cert does.");
    private static final Setting<Optional<Path>> TLS_KEY = NODE.file("cluster-tls-key", "Its private key.");
    private static final Setting<Duration> HANDOVER_TIMEOUT = NODE.duration(
            "handover-timeout",
            "30s",
            Values::duration,
            "How long a node that is stopping waits for others to load its hot models.");

    private ClusterFlags() {}

    /** Reads the cluster's settings; empty without {@code --etcd}. */
    static Optional<ClusterSettings> read(SettingSources sources, Consumer<String> warnings) {
        if (sources.get(ETCD).isEmpty()) {
            boolean exports =
                    sources.isChanged(Setting.METRICS_OTLP_ENDPOINT) || sources.isChanged(Setting.TRACES_OTLP_ENDPOINT);
            NODE.settings.stream()
                    .filter(setting -> sources.isChanged(setting) && !(exports && setting.equals(NODE_ID)))
                    .forEach(setting -> warnings.accept(setting.flag() + " has no effect without --etcd"));
            return Optional.empty();
        }
        if (sources.isChanged(Setting.STATE)) {
            warnings.accept("--state has no effect with --etcd, which keeps the state");
        }
        return Optional.of(new ClusterSettings(
                new EtcdSettings(
                        sources.get(ETCD),
                        sources.get(ETCD_PREFIX),
                        sources.get(ETCD_USER),
                        sources.path(ETCD_PASSWORD_FILE),
                        sources.path(ETCD_CA),
                        sources.path(ETCD_CERT),
                        sources.path(ETCD_KEY)),
                sources.get(NODE_ID),
                sources.get(ADVERTISE_HOST),
                sources.get(RPC_PORT),
                sources.path(SECRET_FILE)
                        .orElseThrow(
                                () -> new SettingsException(
                                        "--etcd needs --cluster-secret-file, the same on every node; make one with `openssl rand -hex 32`")),
                sources.path(TLS_CERT),
                sources.path(TLS_KEY),
                sources.get(HANDOVER_TIMEOUT)));
    }
}
