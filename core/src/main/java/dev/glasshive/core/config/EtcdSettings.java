package dev.glasshive.core.config;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * How etcd is reached.
 *
 * @param prefix the start of every key; it ends in a slash
 */
public record EtcdSettings(
        List<URI> endpoints,
        String prefix,
        Optional<String> user,
        Optional<Path> passwordFile,
        Optional<Path> ca,
        Optional<Path> cert,
        Optional<Path> key) {
    private static final int USUAL_PORT = 2379;

    public EtcdSettings {
        if (user.isPresent() != passwordFile.isPresent()) {
            throw new SettingsException("--etcd-user and --etcd-password-file go together");
        }
        if (cert.isPresent() != key.isPresent()) {
            throw new SettingsException("--etcd-cert and --etcd-key go together");
        }
        if (endpoints.stream().map(URI::getScheme).distinct().count() > 1) {
            throw new SettingsException("--etcd: the URLs must be all http:// or all https://");
        }
        if ((ca.isPresent() || cert.isPresent()) && endpoints.get(0).getScheme().equals("http")) {
            throw new SettingsException("--etcd-ca and --etcd-cert need an --etcd that starts with https://");
        }
    }

    public static List<URI> readEndpoints(String text) {
        return text.equals("none")
                ? List.of()
                : Stream.of(text.split(",", -1))
                        .map(url -> endpoint(url.strip()))
                        .toList();
    }

    public static String readPrefix(String text) {
        if (!text.matches("[!-~]{1,200}")) {
            throw Values.expected("up to 200 ASCII characters without spaces, such as /glasshive/", text);
        }
        return text.endsWith("/") ? text : text + "/";
    }

    public boolean usesTls() {
        return endpoints.get(0).getScheme().equals("https");
    }

    private static URI endpoint(String text) {
        Matcher url = Pattern.compile(
                        "(https?://(?:[A-Za-z0-9]+(?:[.-]+[A-Za-z0-9]+)*\\.?|\\[[0-9A-Fa-f:]+]))(?::(\\d{1,5}))?/?")
                .matcher(text);
        try {
            if (url.matches()) {
                int port = url.group(2) == null ? USUAL_PORT : Values.integer(url.group(2), 1, 65_535);
                return new URI(url.group(1) + ":" + port).parseServerAuthority();
            }
        } catch (URISyntaxException e) {
            // The message below says all that is needed.
        }
        // The message does not quote the URL, which may hold a password.
        throw new SettingsException("expected URLs such as http://etcd:2379, without a user or a path");
    }
}
