package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads the URLs that users give, and writes the parts that commands add to them. */
final class Urls {
    private Urls() {}

    /** Encodes a name as one segment of a path. */
    static String segment(String name) {
        if (name.isEmpty()) {
            throw new SettingsException("the name is empty");
        }
        return URLEncoder.encode(name, UTF_8).replace("+", "%20");
    }

    static String query(Map<String, String> parameters) {
        return parameters.entrySet().stream()
                .map(parameter -> parameter.getKey() + "=" + URLEncoder.encode(parameter.getValue(), UTF_8))
                .collect(Collectors.joining("&", "?", ""));
    }

    /** Parses a server's URL. The result has no slash at its end. */
    static URI parse(String flag, String text, boolean wantsTls) {
        try {
            URI base = new URI(text.contains("://") ? text : (wantsTls ? "https://" : "http://") + text);
            if (base.getHost() != null
                    && base.getScheme().matches("https?")
                    && base.getPort() <= 65_535
                    && base.getQuery() == null
                    && base.getFragment() == null) {
                if (wantsTls && base.getScheme().equals("http")) {
                    throw new SettingsException("the --tls options need a " + flag + " that starts with https://");
                }
                // The server prints the address of its metrics, and people paste that.
                return new URI(base.toString().replaceFirst("(/metrics)?/*$", ""));
            }
        } catch (URISyntaxException e) {
            // The message below says all that is needed.
        }
        throw new SettingsException(flag + ": expected a URL such as http://127.0.0.1:8082, found " + Text.quote(text));
    }
}
