package dev.glasshive.cli;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.core.config.FrameworkSettings;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ResidencySettings;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One setting of a server. Its flag, its variable, its key in the file and its help all come from this table.
 *
 * @param fallback the default, as a user would write it
 */
record Setting<T>(String name, String valueLabel, String fallback, Function<String, T> reader, String help) {
    static final String VARIABLE_PREFIX = "GLASSHIVE_";
    static final String LIST = "LIST";
    static final String NONE = "none";
    static final String AUTO = "auto";

    static final Setting<String> HOST = new Setting<>(
            "host", "ADDRESS", "127.0.0.1", Setting::host, "Where all ports listen; 0.0.0.0 for every interface.");
    static final Setting<Integer> HTTP_PORT = port("http-port", 8080, "Inference over REST");
    static final Setting<Integer> GRPC_PORT = port("grpc-port", 8081, "Inference over gRPC");
    static final Setting<Integer> OPS_PORT = port("ops-port", 8082, "Metrics and the operator's API");
    static final Setting<Integer> WORKERS = new Setting<>(
            "workers",
            "N",
            "1",
            text -> Values.integer(text, 0, 64),
            "Worker processes; with 0, a model that crashes ends the server.");
    static final Setting<Duration> WORKER_GRACE = new Setting<>(
            "worker-grace",
            "DURATION",
            "5s",
            Setting::atLeastASecond,
            "How long a worker may hang, or a run outlast its timeout, before the worker is replaced.");
    static final Setting<List<String>> WORKER_JAVA_OPTS = new Setting<>(
            "worker-java-opts",
            "OPTIONS",
            NONE,
            Setting::javaOptions,
            "Options for each worker's JVM, with spaces between.");
    static final Setting<Optional<Path>> NATIVE_DIR = new Setting<>(
            "native-dir",
            "DIR",
            NONE,
            text -> path(text, NONE),
            "Where native libraries are unpacked and kept, in place of a temporary folder.");
    static final Setting<List<Path>> CUSTOM_OPS = new Setting<>(
            "custom-ops", LIST, NONE, Setting::paths, "Shared libraries with custom operators for ONNX Runtime.");
    static final Setting<OptionalInt> THREADS = new Setting<>(
            "threads",
            "N",
            AUTO,
            text -> text.equals(AUTO) ? OptionalInt.empty() : OptionalInt.of(Values.integer(text, 1, 1024)),
            "Compute slots of each worker; auto shares the cores among them.");
    static final Setting<OptionalLong> MEMORY = new Setting<>(
            "memory",
            "SIZE",
            AUTO,
            text -> text.equals(AUTO) ? OptionalLong.empty() : OptionalLong.of(memory(text)),
            "For loaded models, all workers together; auto is half of what the machine or container allows.");
    static final Setting<Duration> POLL_INTERVAL = new Setting<>(
            "poll-interval",
            "DURATION",
            "2s",
            Setting::pollInterval,
            "Between looks at the repository for changes; 0 for none.");
    static final Setting<Optional<Path>> STATE = new Setting<>(
            "state",
            "DIR",
            AUTO,
            text -> path(text, AUTO),
            "Where vmodels, frameworks and unloads are kept; auto is one folder for each repository under ~/.local/state/glasshive.");
    static final Setting<Optional<Path>> PLUGINS =
            new Setting<>("plugins", "DIR", NONE, text -> path(text, NONE), "A folder of jars with scheduler plugins.");
    static final Setting<Map<String, Integer>> PLUGIN_WEIGHTS = new Setting<>(
            "plugin-weights",
            LIST,
            NONE,
            ResidencySettings::readWeights,
            "Weights of score plugins, as in least_loaded=2; the others have 1.");
    static final Setting<Duration> HEARTBEAT_INTERVAL = new Setting<>(
            "heartbeat-interval", "DURATION", "15s", FrameworkSettings::readInterval, "On streams of events.");
    static final Setting<Optional<Path>> ADMIN_TOKEN_FILE =
            file("admin-token-file", "Holds the bearer token that every call needs that changes something.");
    static final Setting<List<String>> CORS_ORIGINS = new Setting<>(
            "cors-origins",
            LIST,
            NONE,
            AccessSettings::readOrigins,
            "Origins whose web pages may call the inference routes, or *.");
    static final Setting<Optional<Path>> TLS_CERT =
            file("tls-cert", "A certificate chain in PEM; with it, all three ports speak TLS.");
    static final Setting<Optional<Path>> TLS_KEY = file("tls-key", "Its private key in PEM, without a password.");
    static final Setting<Optional<Path>> TLS_CLIENT_CA =
            file("tls-client-ca", "Admits only clients with a certificate from these authorities.");
    static final Setting<Optional<Path>> ACCESS_LOG =
            file("access-log", "Gets a JSON line for each inference request; - is the standard output.");
    static final Setting<Duration> ACCESS_LOG_SLOWER_THAN = new Setting<>(
            "access-log-slower-than",
            "DURATION",
            "0",
            Values::duration,
            "Logs only the requests that take this long, or do not succeed.");
    static final Setting<Long> MAX_REQUEST_SIZE = new Setting<>(
            "max-request-size",
            "SIZE",
            "64m",
            text -> Values.size(text, 1L << 30),
            "The largest body, after inflating.");
    static final Setting<Long> MAX_BUFFERED = new Setting<>(
            "max-buffered",
            "SIZE",
            "256m",
            text -> Values.size(text, 1L << 40),
            "Bodies and replies held at once; past it, requests are refused.");
    static final Setting<Duration> TIMEOUT = new Setting<>(
            "timeout", "DURATION", "60s", Values::positiveDuration, "A request's deadline, queues included.");

    static final Setting<Integer> MAX_CONNECTIONS = new Setting<>(
            "max-connections",
            "N",
            "10000",
            text -> Values.integer(text, 1, 1_000_000),
            "Open connections on each port.");
    static final Setting<Long> MAX_HEADER_SIZE =
            new Setting<>("max-header-size", "SIZE", "32k", Setting::headerSize, "All the headers of one request.");
    // Longer than the usual load balancers wait, so that they close first and never write to a closed socket.
    static final Setting<Duration> IDLE_TIMEOUT = new Setting<>(
            "idle-timeout", "DURATION", "620s", Setting::atLeastASecond, "How long an unused connection stays open.");
    static final Setting<Duration> CLIENT_TIMEOUT = new Setting<>(
            "client-timeout",
            "DURATION",
            "60s",
            Setting::atLeastASecond,
            "How long a client may take to send a request's head, or to read a reply.");
    static final Setting<Duration> GRPC_KEEPALIVE = new Setting<>(
            "grpc-keepalive",
            "DURATION",
            "60s",
            Setting::keepalive,
            "The silence after which a gRPC client is pinged.");
    static final Setting<Optional<Duration>> GRPC_MAX_CONNECTION_AGE = new Setting<>(
            "grpc-max-connection-age",
            "DURATION",
            NONE,
            text -> text.equals(NONE) ? Optional.empty() : Optional.of(atLeastASecond(text)),
            "After this, a gRPC client is asked to connect anew, which spreads the load behind a balancer.");
    static final Setting<List<String>> METRICS_LABELS = new Setting<>(
            "metrics-labels",
            LIST,
            "model,version,vmodel",
            MetricsSettings::readLabels,
            "The labels on a model's series: any of " + String.join(", ", MetricsSettings.LABELS) + "; or none.");
    static final Setting<Integer> METRICS_BUDGET = new Setting<>(
            "metrics-budget",
            "N",
            "20000",
            text -> Values.integer(text, 1, Integer.MAX_VALUE),
            "The most samples in a scrape; models that find no room count under __other__.");
    static final Setting<List<String>> METRICS_PER_MODEL = new Setting<>(
            "metrics-per-model",
            LIST,
            NONE,
            MetricsSettings::readFamilies,
            "Further families that get a model's labels, such as queue_delay_seconds.");
    static final Setting<List<String>> METRICS_DIALECT = new Setting<>(
            "metrics-dialect",
            LIST,
            NONE,
            MetricsSettings::readDialects,
            "Adds the metric names of " + String.join(", ", MetricsSettings.DIALECTS) + ".");
    static final Setting<Duration> METRICS_SCRAPE_INTERVAL = new Setting<>(
            "metrics-scrape-interval",
            "DURATION",
            "30s",
            MetricsSettings::readInterval,
            "How often your slowest scraper comes; names are given out as often.");
    static final Setting<Duration> METRICS_LINGER = new Setting<>(
            "metrics-linger",
            "DURATION",
            "6m",
            Values::duration,
            "How long a model's counters stay after it loses its name.");
    static final Setting<Optional<URI>> METRICS_OTLP_ENDPOINT = new Setting<>(
            "metrics-otlp-endpoint",
            "URL",
            NONE,
            MetricsSettings::readEndpoint,
            "Also pushes the metrics there, by OTLP over HTTP.");

    /** The settings of a single server. {@link ClusterFlags} has those of a cluster's node. */
    static final List<Setting<?>> OF_A_SERVER = List.of(
            HOST,
            HTTP_PORT,
            GRPC_PORT,
            OPS_PORT,
            WORKERS,
            THREADS,
            WORKER_GRACE,
            WORKER_JAVA_OPTS,
            NATIVE_DIR,
            CUSTOM_OPS,
            MEMORY,
            POLL_INTERVAL,
            STATE,
            PLUGINS,
            PLUGIN_WEIGHTS,
            HEARTBEAT_INTERVAL,
            ADMIN_TOKEN_FILE,
            CORS_ORIGINS,
            TLS_CERT,
            TLS_KEY,
            TLS_CLIENT_CA,
            MAX_REQUEST_SIZE,
            MAX_BUFFERED,
            TIMEOUT,
            MAX_CONNECTIONS,
            MAX_HEADER_SIZE,
            IDLE_TIMEOUT,
            CLIENT_TIMEOUT,
            GRPC_KEEPALIVE,
            GRPC_MAX_CONNECTION_AGE,
            METRICS_LABELS,
            METRICS_BUDGET,
            METRICS_PER_MODEL,
            METRICS_DIALECT,
            METRICS_SCRAPE_INTERVAL,
            METRICS_LINGER,
            METRICS_OTLP_ENDPOINT,
            ACCESS_LOG,
            ACCESS_LOG_SLOWER_THAN);

    static List<Setting<?>> all() {
        return Stream.concat(OF_A_SERVER.stream(), ClusterFlags.ALL.stream()).toList();
    }

    boolean isList() {
        return valueLabel.equals(LIST);
    }

    String flag() {
        return "--" + name;
    }

    String variable() {
        return VARIABLE_PREFIX + name.toUpperCase(Locale.ROOT).replace('-', '_');
    }

    static Setting<Integer> port(String name, int fallback, String purpose) {
        return new Setting<>(
                name,
                "PORT",
                Integer.toString(fallback),
                text -> Values.integer(text, 0, 65_535),
                purpose + "; 0 picks a free port.");
    }

    static Setting<Optional<Path>> file(String name, String help) {
        return new Setting<>(name, "FILE", NONE, text -> path(text, NONE), help);
    }

    private static String host(String text) {
        if (text.isEmpty()) {
            throw new SettingsException("expected an address, found nothing");
        }
        return text;
    }

    private static Duration atLeastASecond(String text) {
        Duration time = Values.duration(text);
        if (time.toSeconds() < 1) {
            throw Values.expected("a duration of at least 1s", text);
        }
        return time;
    }

    /** Refuses a short keepalive, which gRPC would silently raise. */
    private static Duration keepalive(String text) {
        Duration time = Values.duration(text);
        if (time.toSeconds() < 10) {
            throw Values.expected("a duration of at least 10s", text);
        }
        return time;
    }

    private static List<String> javaOptions(String text) {
        List<String> options = text.equals(NONE)
                ? List.of()
                : Pattern.compile("\\s+")
                        .splitAsStream(text)
                        .filter(word -> !word.isEmpty())
                        .toList();
        if (!options.stream().allMatch(option -> option.startsWith("-"))) {
            throw Values.expected("options such as -Xmx1g, with spaces between", text);
        }
        return options;
    }

    /** Refuses a tiny size: a bare number is bytes, and whoever writes 512 means a larger unit. */
    private static long memory(String text) {
        long bytes = Values.size(text, 1L << 50);
        if (bytes < 64 << 10) {
            throw Values.expected("a size of at least 64k, such as 512m or 2g", text);
        }
        return bytes;
    }

    private static Duration pollInterval(String text) {
        return Values.duration(text).isZero() ? Duration.ZERO : MetricsSettings.readInterval(text);
    }

    private static long headerSize(String text) {
        long bytes = Values.size(text, 1 << 20);
        if (bytes < 1024) {
            throw Values.expected("a size of at least 1k", text);
        }
        return bytes;
    }

    private static List<Path> paths(String text) {
        return text.isEmpty()
                ? List.of()
                : Stream.of(text.split(",", -1))
                        .flatMap(item -> path(item.strip(), NONE).stream())
                        .toList();
    }

    /** Reads a path; empty if the text equals {@code unset}. */
    private static Optional<Path> path(String text, String unset) {
        if (text.isEmpty() || text.indexOf(0) >= 0 || text.startsWith("~")) {
            throw Values.expected("a path without ~", text);
        }
        return text.equals(unset) ? Optional.empty() : Optional.of(Path.of(text));
    }
}
