package dev.glasshive.core.config;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * The settings of a server that is a node of a cluster.
 *
 * @param nodeId if it is empty, the id is the advertised host and the port
 * @param advertisedHost where the other nodes reach this one; empty for the address that it listens on
 * @param tlsCert if it is set, the link between the nodes is encrypted
 * @param handoverTimeout how long a node that is leaving waits for others to load its models
 */
public record ClusterSettings(
        EtcdSettings etcd,
        Optional<String> nodeId,
        Optional<String> advertisedHost,
        int rpcPort,
        Path secretFile,
        Optional<Path> tlsCert,
        Optional<Path> tlsKey,
        Duration handoverTimeout) {
    public ClusterSettings {
        if (tlsCert.isPresent() != tlsKey.isPresent()) {
            throw new SettingsException("--cluster-tls-cert and --cluster-tls-key go together");
        }
    }

    /** Allows few characters, since a node's id becomes part of keys in etcd. */
    public static String readNodeId(String text) {
        if (!text.matches("[A-Za-z0-9._:-]{1,253}")) {
            throw Values.expected("up to 253 letters, digits, dots, colons, hyphens and underscores", text);
        }
        return text;
    }
}
