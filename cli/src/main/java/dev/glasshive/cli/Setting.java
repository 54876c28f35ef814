package dev.glasshive.cli;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.core.config.FrameworkSettings;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.core.config.StateSettings;
import dev.glasshive.core.config.TraceSettings;
import dev.glasshive.core.request.NameRules;
import dev.glasshive.core.request.Refusal;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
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
    static final String SWITCH = "BOOLEAN";
    static final String NONE = "none";
    static final String AUTO = "auto";

    /** The settings of a single server. {@link ClusterFlags} has those of a cluster's node. */
    private static final Table SERVER = new Table();

    static final Setting<String> HOST = SERVER.add(
            "host", "ADDRESS", "127.0.0.1", Setting::host, "Where all ports listen; 0.0.0.0 for every interface.");
    static final Setting<Integer> HTTP_PORT = SERVER.port("http-port", 8080, "Inference over REST");
    static final Setting<Integer> GRPC_PORT = SERVER.port("grpc-port", 8081, "Inference over gRPC");
    static final Setting<Integer> OPS_PORT = SERVER.port("ops-port", 8082, "Metrics and the operator's API");
    static final Setting<Optional<Integer>> CPUS = SERVER.optional(
            "cpus",
            "N",
            AUTO,
            Setting::cpus,
            "The cores to plan with, such as a pod's CPU request; auto is what the machine or container allows.");
    static final Setting<Optional<Long>> TOTAL_MEMORY = SERVER.optional(
            "total-memory",
            "SIZE",
            AUTO,
            Setting::memory,
            "For all processes together; other defaults follow from it. auto is what the machine or container allows.");
    static final Setting<Integer> WORKERS =
            SERVER.count("workers", 1, 0, 64, "Worker processes; with 0, a model that crashes ends the server.");
    static final Setting<Optional<Integer>> THREADS = SERVER.optional(
            "threads",
            "N",
            AUTO,
            text -> Values.integer(text, 1, 1024),
            "Compute slots of each worker; auto shares the cores among them.");
    static final Setting<Integer> SPARE_THREADS = SERVER.count(
            "spare-threads",
            16,
            0,
            1024,
            "Runs that each worker may start beside much longer ones that hold its slots.");
    static final Setting<Duration> WORKER_GRACE = SERVER.duration(
            "worker-grace",
            "5s",
            atLeastSeconds(1),
            "How long a worker may hang, or a run outlast its timeout, before the worker is replaced.");
    static final Setting<List<String>> WORKER_JAVA_OPTS = SERVER.add(
            "worker-java-opts",
            "OPTIONS",
            NONE,
            Setting::javaOptions,
            "Options for each worker's JVM, with spaces between.");
    static final Setting<Optional<Path>> TMP_DIR = SERVER.optional(
            "tmp-dir", "DIR", AUTO, Setting::path, "Where temporary files go; auto is TMPDIR, or else /tmp.");
    static final Setting<Optional<Path>> NATIVE_DIR = SERVER.optional(
            "native-dir",
            "DIR",
            NONE,
            Setting::path,
            "Where native libraries are unpacked and kept, in place of a temporary folder.");
    static final Setting<List<Path>> CUSTOM_OPS = SERVER.add(
            "custom-ops", LIST, NONE, Setting::paths, "Shared libraries with custom operators for ONNX Runtime.");
    static final Setting<Optional<Path>> PYTHON = SERVER.optional(
            "python",
            "PATH",
            NONE,
            Setting::path,
            "The interpreter for Python models, whose files are code. Without it none runs.");
    static final int MAX_PYTHON_WORKERS = 64;
    static final Setting<Optional<Integer>> PYTHON_WORKERS = SERVER.optional(
            "python-workers",
            "N",
            AUTO,
            text -> Values.integer(text, 1, MAX_PYTHON_WORKERS),
            "The most processes of each interpreter, started when needed; auto is one for each core, if memory allows.");
    static final Setting<Optional<Long>> MEMORY = SERVER.optional(
            "memory",
            "SIZE",
            AUTO,
            Setting::memory,
            "For loaded models, all workers together; auto is half of --total-memory, or less where that is short.");
    static final Setting<Optional<Long>> RUN_MEMORY = SERVER.optional(
            "run-memory",
            "SIZE",
            AUTO,
            Setting::runMemory,
            "What the runs in each worker may allocate; past it, a run fails. auto follows from --total-memory.");
    static final Setting<Optional<Duration>> POLL_INTERVAL = SERVER.optional(
            "poll-interval",
            "DURATION",
            AUTO,
            Setting::pollInterval,
            "Between scans of the repository for changes; 0 for none. auto is 2s for a folder and 10s for a bucket.");
    static final Setting<Optional<String>> MODEL_NAME = SERVER.optional(
            "model-name",
            "NAME",
            NONE,
            Setting::modelName,
            "The repository is one model's folder, as KServe's /mnt/models is, and this is the model's name.");
    static final Setting<Optional<Path>> CACHE_DIR = SERVER.optional(
            "cache-dir",
            "DIR",
            AUTO,
            Setting::path,
            "Where a bucket's files are kept; auto is ~/.cache/glasshive/buckets.");
    static final Setting<Long> CACHE_SIZE = SERVER.add(
            "cache-size", "SIZE", "10g", Setting::memory, "The most that a bucket's files take in --cache-dir.");
    static final Setting<Boolean> WRITABLE = SERVER.add(
            "writable",
            SWITCH,
            "false",
            Values::flag,
            "Allows push; without it nothing is written into the repository.");
    static final Setting<Long> MAX_PUSH_SIZE = SERVER.add(
            "max-push-size",
            "SIZE",
            "2g",
            text -> Values.size(text, 5L << 30),
            "The largest push, packed or unpacked.");
    static final Setting<Optional<Path>> STATE = SERVER.optional(
            "state",
            "DIR",
            AUTO,
            Setting::path,
            "Where vmodels, frameworks, unloads and the history are kept; auto is one folder for each repository under ~/.local/state/glasshive.");
    static final Setting<Long> HISTORY_SIZE = SERVER.add(
            "history-size",
            "SIZE",
            "256m",
            StateSettings::readHistorySize,
            "The most that the last 7 days' history takes in --state; 0 stores none.");
    static final Setting<Optional<Path>> PLUGINS =
            SERVER.optional("plugins", "DIR", NONE, Setting::path, "A folder of jars with scheduler plugins.");
    static final Setting<Map<String, Integer>> PLUGIN_WEIGHTS = SERVER.add(
            "plugin-weights",
            LIST,
            NONE,
            ResidencySettings::readWeights,
            "Weights of score plugins, as in least_loaded=2; the others have 1.");
    static final Setting<Duration> HEARTBEAT_INTERVAL =
            SERVER.duration("heartbeat-interval", "15s", FrameworkSettings::readInterval, "On streams of events.");
    static final Setting<Optional<Path>> ADMIN_TOKEN_FILE =
            SERVER.file("admin-token-file", "Holds the bearer token that every call needs that changes something.");
    static final Setting<Optional<Path>> CALLERS = SERVER.file(
            "callers", "Lists each caller's key, models and rate; with it, inference needs one of those keys.");
    static final Setting<List<String>> CORS_ORIGINS = SERVER.add(
            "cors-origins",
            LIST,
            NONE,
            AccessSettings::readOrigins,
            "Origins whose web pages may call the inference routes, or *.");
    static final Setting<Optional<Path>> TLS_CERT =
            SERVER.file("tls-cert", "A certificate chain in PEM; with it, all three ports speak TLS.");
    static final Setting<Optional<Path>> TLS_KEY =
            SERVER.file("tls-key", "Its private key in PEM, without a password.");
    static final Setting<Optional<Path>> TLS_CLIENT_CA =
            SERVER.file("tls-client-ca", "Admits only clients with a certificate from these authorities.");
    static final Setting<Optional<Long>> MAX_REQUEST_SIZE = SERVER.optional(
            "max-request-size",
            "SIZE",
            AUTO,
            text -> Values.size(text, 1L << 30),
            "The largest body, after inflating; auto is 64m, or less where memory is short.");
    static final Setting<Optional<Long>> MAX_BUFFERED = SERVER.optional(
            "max-buffered",
            "SIZE",
            AUTO,
            text -> Values.size(text, 1L << 40),
            "Bodies and replies held at once; auto is 256m, or less where memory is short.");
    static final Setting<Duration> TIMEOUT =
            SERVER.duration("timeout", "60s", Values::positiveDuration, "A request's deadline, queues included.");
    static final Setting<Optional<Integer>> MAX_CONNECTIONS = SERVER.optional(
            "max-connections",
            "N",
            AUTO,
            text -> Values.integer(text, 1, 1_000_000),
            "Open connections on each port; auto is 10000, or fewer where memory is short.");
    static final Setting<Long> MAX_HEADER_SIZE =
            SERVER.add("max-header-size", "SIZE", "32k", Setting::headerSize, "All the headers of one request.");
    // Longer than the usual load balancers wait, so that they close first and never write to a closed socket.
    static final Setting<Duration> IDLE_TIMEOUT =
            SERVER.duration("idle-timeout", "620s", atLeastSeconds(1), "How long an unused connection stays open.");
    static final Setting<Duration> CLIENT_TIMEOUT = SERVER.duration(
            "client-timeout",
            "60s",
            atLeastSeconds(1),
            "How long a client may take to send a request's head, or to read a reply.");
    // gRPC would silently raise a keepalive of less than 10 seconds.
    static final Setting<Boolean> GRPC_RAW_OUTPUTS = SERVER.add(
            "grpc-raw-outputs",
            SWITCH,
            "false",
            Values::flag,
            "Answers typed gRPC requests with raw outputs, as Triton does.");
    static final Setting<Duration> GRPC_KEEPALIVE = SERVER.duration(
            "grpc-keepalive", "60s", atLeastSeconds(10), "The silence after which a gRPC client is pinged.");
    static final Setting<Optional<Duration>> GRPC_MAX_CONNECTION_AGE = SERVER.optional(
            "grpc-max-connection-age",
            "DURATION",
            NONE,
            atLeastSeconds(1),
            "After this, a gRPC client is asked to connect anew, which spreads the load behind a balancer.");
    static final Setting<List<String>> METRICS_LABELS = SERVER.add(
            "metrics-labels",
            LIST,
            "model,version,vmodel",
            MetricsSettings::readLabels,
            "The labels on a model's series: any of " + String.join(", ", MetricsSettings.LABELS) + "; or none.");
    static final Setting<Integer> METRICS_BUDGET = SERVER.count(
            "metrics-budget",
            20_000,
            1,
            Integer.MAX_VALUE,
            "The most samples in a scrape; models that find no room count under __other__.");
    static final Setting<Boolean> METRICS_LEAN = SERVER.add(
            "metrics-series",
            "full|lean",
            "full",
            MetricsSettings::readSeries,
            "With lean, a model has 15 samples in place of 70, so the same budget names more models.");
    static final Setting<List<String>> METRICS_PER_MODEL = SERVER.add(
            "metrics-per-model",
            LIST,
            NONE,
            MetricsSettings::readFamilies,
            "Further families that get a model's labels, such as queue_delay_seconds.");
    static final Setting<List<String>> METRICS_DIALECT = SERVER.add(
            "metrics-dialect",
            LIST,
            NONE,
            MetricsSettings::readDialects,
            "Adds the metric names of " + String.join(", ", MetricsSettings.DIALECTS) + ".");
    static final Setting<Duration> METRICS_SCRAPE_INTERVAL = SERVER.duration(
            "metrics-scrape-interval",
            "30s",
            MetricsSettings::readInterval,
            "How often your slowest scraper comes; names are given out as often.");
    static final Setting<Duration> METRICS_LINGER = SERVER.duration(
            "metrics-linger", "6m", Values::duration, "How long a model's counters stay after it loses its name.");
    static final Setting<Optional<URI>> METRICS_OTLP_ENDPOINT = SERVER.add(
            "metrics-otlp-endpoint",
            "URL",
            NONE,
            MetricsSettings::readEndpoint,
            "Also pushes the metrics there, by OTLP over HTTP.");
    static final Setting<Optional<URI>> TRACES_OTLP_ENDPOINT = SERVER.add(
            "traces-otlp-endpoint",
            "URL",
            NONE,
            MetricsSettings::readEndpoint,
            "Sends traces there, by OTLP over HTTP.");
    static final Setting<Double> TRACES_SAMPLE = SERVER.add(
            "traces-sample",
            "SHARE",
            "0.001",
            TraceSettings::readShare,
            "The share of requests that is traced besides the slow, the failed and those whose caller traces them.");
    static final Setting<Optional<Path>> ACCESS_LOG =
            SERVER.file("access-log", "Gets a JSON line for each inference request; - is the standard output.");
    static final Setting<Duration> ACCESS_LOG_SLOWER_THAN = SERVER.duration(
            "access-log-slower-than",
            "0",
            Values::duration,
            "Logs only the requests that take this long, or do not succeed.");

    /** Declares settings, and lists them in that order, which is the order of the help. */
    static final class Table {
        final List<Setting<?>> settings = new ArrayList<>();

        <T> Setting<T> add(String name, String valueLabel, String fallback, Function<String, T> reader, String help) {
            Setting<T> setting = new Setting<>(name, valueLabel, fallback, reader, help);
            settings.add(setting);
            return setting;
        }

        /** Declares a setting that is empty while it has the value {@code unset}, which is its default. */
        <T> Setting<Optional<T>> optional(
                String name, String valueLabel, String unset, Function<String, T> reader, String help) {
            return add(
                    name,
                    valueLabel,
                    unset,
                    text -> text.equals(unset) ? Optional.empty() : Optional.of(reader.apply(text)),
                    help);
        }

        Setting<Optional<Path>> file(String name, String help) {
            return optional(name, "FILE", NONE, Setting::path, help);
        }

        Setting<Duration> duration(String name, String fallback, Function<String, Duration> reader, String help) {
            return add(name, "DURATION", fallback, reader, help);
        }

        Setting<Integer> count(String name, int fallback, int least, int most, String help) {
            return add(name, "N", Integer.toString(fallback), text -> Values.integer(text, least, most), help);
        }

        Setting<Integer> port(String name, int fallback, String purpose) {
            return add(
                    name,
                    "PORT",
                    Integer.toString(fallback),
                    text -> Values.integer(text, 0, 65_535),
                    purpose + "; 0 picks a free port.");
        }
    }

    static List<Setting<?>> all() {
        return Stream.concat(SERVER.settings.stream(), ClusterFlags.NODE.settings.stream())
                .toList();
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

    private static String host(String text) {
        if (text.isEmpty()) {
            throw new SettingsException("expected an address, found nothing");
        }
        return text;
    }

    private static String modelName(String text) {
        try {
            return NameRules.checkCallable(text, "model");
        } catch (Refusal e) {
            throw new SettingsException(e.getMessage(), e);
        }
    }

    private static Function<String, Duration> atLeastSeconds(int least) {
        return text -> {
            Duration time = Values.duration(text);
            if (time.toSeconds() < least) {
                throw Values.expected("a duration of at least " + least + "s", text);
            }
            return time;
        };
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

    private static long runMemory(String text) {
        long bytes = Values.size(text, 1L << 50);
        if (bytes < 1 << 20) {
            throw Values.expected("a size of at least 1m, such as 512m or 2g", text);
        }
        return bytes;
    }

    /** Also takes Kubernetes' spellings, 1.5 and 1500m, and rounds up. */
    private static int cpus(String text) {
        double cores =
                text.matches("\\d{1,7}m|\\d{1,4}(\\.\\d{1,3})?") ? Double.parseDouble(text.replace("m", "e-3")) : 0;
        if (cores <= 0 || cores > 1024) {
            throw Values.expected("a number of cores up to 1024, such as 2, 1.5 or 500m", text);
        }
        return (int) Math.ceil(cores);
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
                        .map(String::strip)
                        .filter(item -> !item.equals(NONE))
                        .map(Setting::path)
                        .toList();
    }

    private static Path path(String text) {
        if (text.isEmpty() || text.indexOf(0) >= 0 || text.startsWith("~")) {
            throw Values.expected("a path without ~", text);
        }
        return Path.of(text);
    }
}
