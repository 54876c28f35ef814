package dev.glasshive.core.config;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * Who may reach a server, and who may change it.
 *
 * @param callersFile if it is set, inference needs the key of one of its callers
 * @param corsOrigins the origins whose pages may read the inference routes
 * @param tlsClientCa if it is set, clients need a certificate
 */
public record AccessSettings(
        Optional<Path> adminTokenFile,
        Optional<Path> callersFile,
        List<String> corsOrigins,
        Optional<Path> tlsCert,
        Optional<Path> tlsKey,
        Optional<Path> tlsClientCa) {
    public static final AccessSettings DEFAULTS = new AccessSettings(
            Optional.empty(), Optional.empty(), List.of(), Optional.empty(), Optional.empty(), Optional.empty());

    public AccessSettings {
        if (tlsCert.isPresent() != tlsKey.isPresent() || (tlsClientCa.isPresent() && tlsCert.isEmpty())) {
            throw new SettingsException("TLS needs both --tls-cert and --tls-key");
        }
    }

    /** Reads a list of origins, and spells each as a browser does in its {@code Origin} header. */
    public static List<String> readOrigins(String text) {
        return Values.list(text).stream().map(AccessSettings::origin).toList();
    }

    private static String origin(String text) {
        String origin = text.strip()
                .toLowerCase(Locale.ROOT)
                .replaceFirst("/$", "")
                .replaceFirst("^(http://.*):80$", "$1")
                .replaceFirst("^(https://.*):443$", "$1");
        if (!origin.matches("\\*|https?://([a-z0-9._-]+|\\[[0-9a-f:]+])(:\\d{1,5})?")) {
            throw Values.expected("origins such as https://app.example.com, without a path; or *", text);
        }
        return origin;
    }
}
