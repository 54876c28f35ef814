package dev.glasshive.core.repository.format;

import dev.glasshive.common.Text;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** MLServer's {@code settings.json}, as flags. */
public final class MlServerSettings {
    public static final String FILE = "settings.json";

    private final Map<String, Given> byFlag = new HashMap<>();
    private final List<String> ignored = new ArrayList<>();

    /** A value, with the file and key that it came from. */
    public record Given(String place, String text) {}

    private MlServerSettings() {}

    /** A repository without the file has no settings. */
    public static MlServerSettings read(Path repository) {
        MlServerSettings settings = new MlServerSettings();
        if (Files.exists(repository.resolve(FILE), LinkOption.NOFOLLOW_LINKS)) {
            settings.translate(JsonSettings.read(repository.resolve(FILE), FILE));
        }
        return settings;
    }

    public Optional<Given> get(String flag) {
        return Optional.ofNullable(byFlag.get(flag));
    }

    /** A sentence for each key that has no effect. */
    public List<String> ignored() {
        return ignored;
    }

    private void translate(JsonSettings file) {
        take(file, "host", "--host");
        take(file, "http_port", "--http-port");
        take(file, "grpc_port", "--grpc-port");
        take(file, "metrics_port", "--ops-port");
        take(file, "parallel_workers", "--workers");
        file.takeIfOneOf("grpc_max_message_length", "-1", "-1.0");
        String length = JsonSettings.asWholeNumber(file.peek("grpc_max_message_length"));
        if (length.matches("\\d{10,18}") && Long.parseLong(length) > 1L << 30) {
            file.take("grpc_max_message_length");
            byFlag.put("--max-request-size", new Given(file.placeOf("grpc_max_message_length"), "1g"));
            ignored.add(FILE + ": grpc_max_message_length is lowered to 1g, the most that --max-request-size allows");
        }
        take(file, "grpc_max_message_length", "--max-request-size");
        if (file.isNull("metrics_endpoint")) {
            ignored.add(FILE + ": 'metrics_endpoint' is ignored: the operations port always has /metrics");
        }
        take(file.section("cors_settings"), "allow_origins", "--cors-origins");
        file.takeIfOneOf("metrics_endpoint", "/metrics");
        file.takeIfOneOf("metrics_rest_server_prefix", "rest_server");
        file.takeIfOneOf("model_repository_root", ".", "./");
        file.takeIfOneOf("gzip_enabled", "true", "True");
        Stream.of("debug", "cache_enabled", "kafka_enabled", "use_structured_logging", "load_models_at_startup")
                .forEach(key -> file.takeIfOneOf(key, "false", "False"));
        for (String key : file.untaken()) {
            ignored.add(FILE + ": " + Text.quote(key) + " is ignored"
                    + (key.equals("load_models_at_startup")
                            ? ": a model loads on its first request, unless it is pinned"
                            : ""));
        }
    }

    private void take(JsonSettings section, String key, String flag) {
        section.take(key)
                .ifPresent(text ->
                        byFlag.put(flag, new Given(section.placeOf(key), JsonSettings.asWholeNumber(text.strip()))));
    }
}
