package dev.glasshive.s3;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Where a bucket is, from its URL and the variables of AWS and KServe. The SDK finds the credentials itself.
 *
 * @param prefix empty, or ending with a slash
 * @param endpoint empty for AWS itself
 * @param authorities the certificates to trust in place of the JVM's
 */
public record S3Settings(
        String url,
        String bucket,
        String prefix,
        Optional<URI> endpoint,
        Optional<String> region,
        boolean isPathStyle,
        boolean isAnonymous,
        boolean verifiesTls,
        Optional<Path> authorities) {
    private static final String SCHEME = "s3://";

    /** Triton puts the store into the URL, as {@code HOST:PORT} for plain HTTP, or with a scheme of its own. */
    private static final Pattern TRITON_ENDPOINT = Pattern.compile("(https?://[^/]+|[^/]+:\\d+)/(.*)", Pattern.DOTALL);

    /** Throws a {@link SettingsException} if the URL or a variable has a mistake. */
    public static S3Settings read(String url, Map<String, String> environment) {
        Function<String, Optional<String>> variable = name ->
                Optional.ofNullable(environment.get(name)).map(String::strip).filter(text -> !text.isEmpty());
        String rest = url.substring(SCHEME.length());
        // A secret key can have slashes, and a prefix can have an @, so it is the colon without a port that tells.
        if (rest.replaceFirst("^https?://", "").matches("(?s)[^/]*@.*|[^/:\\[]*:(?!\\d+/).*@.*")) {
            throw new SettingsException(
                    "the bucket's URL must hold no keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
        }
        Matcher triton = TRITON_ENDPOINT.matcher(rest);
        String[] parts = (triton.matches() ? triton.group(2) : rest).split("/", 2);
        String prefix = parts.length == 1 ? "" : parts[1].replaceAll("^/+|/+$", "");
        if (!parts[0].matches("\\w[\\w.-]{0,254}")) {
            throw Values.expected("a URL such as s3://BUCKET/PREFIX or s3://HOST:PORT/BUCKET/PREFIX", url);
        }
        String usualScheme = flag(variable, "S3_USE_HTTPS").orElse(true) ? "https" : "http";
        Optional<URI> endpoint = triton.matches()
                ? Optional.of(endpoint("the bucket's URL", triton.group(1), "http"))
                : Stream.of("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "S3_ENDPOINT")
                        .flatMap(name -> variable.apply(name).map(text -> endpoint(name, text, usualScheme)).stream())
                        .findFirst();
        return new S3Settings(
                url,
                parts[0],
                prefix.isEmpty() ? "" : prefix + "/",
                endpoint,
                variable.apply("AWS_REGION").or(() -> variable.apply("AWS_DEFAULT_REGION")),
                !flag(variable, "S3_USER_VIRTUAL_BUCKET").orElse(endpoint.isEmpty()),
                flag(variable, "awsAnonymousCredential").orElse(false),
                flag(variable, "S3_VERIFY_SSL").orElse(true),
                variable.apply("AWS_CA_BUNDLE").map(Path::of));
    }

    private static Optional<Boolean> flag(Function<String, Optional<String>> variable, String name) {
        return variable.apply(name)
                .map(text -> text.matches("[01]") ? text.equals("1") : Values.named(name, text, Values::flag));
    }

    /** No message quotes the text, since people put keys into URLs. */
    private static URI endpoint(String place, String text, String usualScheme) {
        try {
            URI uri = new URI((text.contains("://") ? text : usualScheme + "://" + text).replaceFirst("/+$", ""));
            if (uri.getHost() != null
                    && uri.getScheme().matches("https?")
                    && uri.getPort() <= 65_535
                    && uri.getUserInfo() == null
                    && uri.getQuery() == null) {
                return uri;
            }
        } catch (URISyntaxException e) {
            // The message below says all that may be said.
        }
        throw new SettingsException(
                place + ": expected an endpoint such as https://minio.example.com:9000, without keys");
    }
}
