package dev.glasshive.cli;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.core.config.FrameworkSettings;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.core.config.RunSettings;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.config.TraceSettings;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.core.config.YamlMapping;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.format.MlServerSettings;
import dev.glasshive.core.repository.source.RepositorySource;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Takes each setting from the first that has it: its flag, its variable, our file, MLServer's file. All are checked.
 */
record SettingSources(
        RepositorySource files,
        Map<String, String> flags,
        Map<String, String> variables,
        YamlMapping file,
        MlServerSettings mlServer) {
    /** {@code warnings} gets a warning for each setting that is ignored or unwise. */
    static ServerSettings resolve(
            RepositorySource files,
            Map<String, String> flags,
            Map<String, String> environment,
            Consumer<String> warnings) {
        return resolve(files, flags, environment, Machine.current(), warnings);
    }

    static ServerSettings resolve(
            RepositorySource files,
            Map<String, String> flags,
            Map<String, String> environment,
            Machine machine,
            Consumer<String> warnings) {
        Path repository = files.root();
        SettingSources sources = of(files, flags, environment, warnings);
        sources.mlServer.ignored().forEach(warnings);
        Resources resources =
                Resources.read(sources, machine, environment.containsKey("KUBERNETES_SERVICE_HOST"), warnings);
        MemoryPlan memory = resources.memory();
        ServerSettings settings = new ServerSettings(
                repository,
                sources.get(Setting.HOST),
                sources.get(Setting.HTTP_PORT),
                sources.get(Setting.GRPC_PORT),
                sources.get(Setting.OPS_PORT),
                sources.workers(memory.pythonWorkers(), warnings),
                resources.threads(),
                new RunSettings(resources.cpus(), sources.get(Setting.SPARE_THREADS), Optional.of(memory.runMemory())),
                resources.maxRequestSize(),
                memory.buffers(),
                sources.get(Setting.TIMEOUT),
                sources.connections(resources.maxConnections()),
                sources.metrics(warnings),
                sources.residency(memory.models(), warnings),
                StateFolder.resolve(files, sources.path(Setting.STATE), sources.get(Setting.HISTORY_SIZE), environment),
                new FrameworkSettings(sources.get(Setting.HEARTBEAT_INTERVAL), Quotas.read(sources.file)),
                new AccessSettings(
                        sources.path(Setting.ADMIN_TOKEN_FILE),
                        sources.path(Setting.CALLERS),
                        sources.get(Setting.CORS_ORIGINS),
                        sources.path(Setting.TLS_CERT),
                        sources.path(Setting.TLS_KEY),
                        sources.path(Setting.TLS_CLIENT_CA)),
                ClusterFlags.read(sources, warnings));
        if (settings.maxRequestSize() > settings.maxBuffered()) {
            warnings.accept("--max-request-size is above --max-buffered, so a body of more than "
                    + Values.formatSize(settings.maxBuffered()) + " is refused all the same");
        }
        return settings;
    }

    static SettingSources of(
            RepositorySource files,
            Map<String, String> flags,
            Map<String, String> environment,
            Consumer<String> warnings) {
        Path repository = files.root();
        if (!Files.isDirectory(repository)) {
            throw new SettingsException(repository
                    + (Files.exists(repository) ? " is a file" : " does not exist")
                    + "; expected the folder that holds the models");
        }
        List<String> keys = Stream.concat(
                        Setting.all().stream().map(Setting::name), Stream.of(Quotas.KEY, ModelDefaults.KEY))
                .toList();
        Repository.SERVER_SETTINGS.forEach(name -> files.fetch(repository.resolve(name)));
        YamlMapping file = YamlMapping.read(repository, repository, "glasshive", keys);
        return new SettingSources(
                files, flags, Variables.own(environment, warnings), file, MlServerSettings.read(repository));
    }

    /** Reads a setting that is needed before the repository's files can be. */
    static <T> T withoutFile(Setting<T> setting, Map<String, String> flags, Map<String, String> variables) {
        return read(setting, setting.flag(), flags)
                .or(() -> read(setting, setting.variable(), variables))
                .orElseGet(() -> setting.reader().apply(setting.fallback()));
    }

    private boolean isBucket() {
        return files.downloads().isPresent();
    }

    private ResidencySettings residency(long memory, Consumer<String> warnings) {
        for (Setting<?> setting : List.of(Setting.CACHE_DIR, Setting.CACHE_SIZE)) {
            if (isChanged(setting) && !isBucket()) {
                warnings.accept(setting.flag() + " has no effect, since the repository is a folder");
            } else if (isChanged(setting) && isFromFile(setting)) {
                throw new SettingsException(setting.name()
                        + " is needed to read the bucket, so it cannot be set there; use " + setting.flag());
            }
        }
        Optional<String> modelName = get(Setting.MODEL_NAME);
        long maxPushSize = get(Setting.MAX_PUSH_SIZE);
        if (get(Setting.WRITABLE) && modelName.isPresent()) {
            throw new SettingsException(
                    "--writable needs a repository of models, and --model-name makes it one model's folder");
        }
        return new ResidencySettings(
                memory,
                get(Setting.POLL_INTERVAL).orElse(Duration.ofSeconds(isBucket() ? 10 : 2)),
                path(Setting.PLUGINS),
                get(Setting.PLUGIN_WEIGHTS),
                // A server for one model is ready when that model is.
                ModelDefaults.read(file, files.root(), modelName.isPresent()),
                modelName,
                get(Setting.WRITABLE) ? OptionalLong.of(maxPushSize) : OptionalLong.empty());
    }

    private WorkerSettings workers(int pythonWorkers, Consumer<String> warnings) {
        // A bare name is looked up on the PATH. Links are not followed, since a virtual environment's interpreter is
        // one.
        Optional<Path> python = get(Setting.PYTHON)
                .map(path -> path.getParent() == null
                        ? path
                        : anchored(Setting.PYTHON, path).toAbsolutePath());
        WorkerSettings workers = new WorkerSettings(
                get(Setting.WORKERS),
                get(Setting.WORKER_GRACE),
                get(Setting.WORKER_JAVA_OPTS),
                customOps(),
                path(Setting.NATIVE_DIR),
                python,
                pythonWorkers);
        if (python.isEmpty() && isChanged(Setting.PYTHON_WORKERS)) {
            warnings.accept("--python-workers has no effect without --python");
        }
        for (Setting<?> setting : List.of(Setting.WORKER_GRACE, Setting.WORKER_JAVA_OPTS)) {
            boolean servesPython = python.isPresent() && setting.equals(Setting.WORKER_GRACE);
            if (workers.count() == 0 && isChanged(setting) && !servesPython) {
                warnings.accept(setting.flag() + " has no effect with --workers 0");
            }
        }
        return workers;
    }

    private List<Path> customOps() {
        List<Path> libraries = get(Setting.CUSTOM_OPS).stream()
                .map(library -> anchored(Setting.CUSTOM_OPS, library).toAbsolutePath())
                .toList();
        for (Path library : libraries) {
            if (!Files.isRegularFile(library)) {
                throw new SettingsException(Setting.CUSTOM_OPS.flag() + ": " + library + " is no file");
            }
        }
        return libraries;
    }

    private ConnectionSettings connections(int most) {
        return new ConnectionSettings(
                most,
                Math.toIntExact(get(Setting.MAX_HEADER_SIZE)),
                get(Setting.IDLE_TIMEOUT),
                get(Setting.CLIENT_TIMEOUT),
                get(Setting.GRPC_KEEPALIVE),
                get(Setting.GRPC_MAX_CONNECTION_AGE),
                get(Setting.GRPC_RAW_OUTPUTS));
    }

    private MetricsSettings metrics(Consumer<String> warnings) {
        MetricsSettings metrics = new MetricsSettings(
                get(Setting.METRICS_LABELS),
                get(Setting.METRICS_BUDGET),
                get(Setting.METRICS_PER_MODEL),
                get(Setting.METRICS_LEAN),
                get(Setting.METRICS_DIALECT),
                get(Setting.METRICS_SCRAPE_INTERVAL),
                get(Setting.METRICS_LINGER),
                get(Setting.METRICS_OTLP_ENDPOINT),
                accessLog(),
                get(Setting.ACCESS_LOG_SLOWER_THAN),
                new TraceSettings(get(Setting.TRACES_OTLP_ENDPOINT), get(Setting.TRACES_SAMPLE)),
                get(ClusterFlags.NODE_ID));
        if (metrics.traces().endpoint().isEmpty() && isChanged(Setting.TRACES_SAMPLE)) {
            warnings.accept("--traces-sample has no effect without --traces-otlp-endpoint");
        }
        if (metrics.accessLog().isEmpty() && !metrics.accessLogSlowerThan().isZero()) {
            warnings.accept("--access-log-slower-than has no effect without --access-log");
        }

        if (metrics.linger().compareTo(metrics.scrapeInterval().multipliedBy(2)) < 0) {
            warnings.accept(
                    "--metrics-linger is under two scrape intervals, so a scraper can miss a model's last counts");
        }
        return metrics;
    }

    private Optional<Path> accessLog() {
        if (get(Setting.ACCESS_LOG).equals(Optional.of(Path.of("-")))) {
            return get(Setting.ACCESS_LOG);
        }
        return path(Setting.ACCESS_LOG).map(file -> StateFolder.checkOutside(files.root(), file, Setting.ACCESS_LOG));
    }

    boolean isChanged(Setting<?> setting) {
        return !get(setting).equals(setting.reader().apply(setting.fallback()));
    }

    Optional<Path> path(Setting<Optional<Path>> setting) {
        return get(setting).map(path -> anchored(setting, path));
    }

    /** Resolves a relative path that comes from the settings file against that file's folder. */
    private Path anchored(Setting<?> setting, Path path) {
        if (isFromFile(setting) && isBucket() && !path.isAbsolute()) {
            throw new SettingsException("glasshive.yaml: " + setting.name()
                    + " must be an absolute path, since only models are read from a bucket");
        }
        return isFromFile(setting) ? files.root().resolve(path) : path;
    }

    private boolean isFromFile(Setting<?> setting) {
        return !flags.containsKey(setting.flag()) && !variables.containsKey(setting.variable());
    }

    <T> T get(Setting<T> setting) {
        Optional<T> flag = read(setting, setting.flag(), flags);
        Optional<T> variable = read(setting, setting.variable(), variables);
        Optional<T> key = setting.isList()
                ? file.getList(setting.name(), setting.reader())
                : file.get(setting.name(), setting.reader());
        Optional<T> imported =
                mlServer.get(setting.flag()).map(given -> Values.named(given.place(), given.text(), setting.reader()));
        return flag.or(() -> variable)
                .or(() -> key)
                .or(() -> imported)
                .orElseGet(() -> setting.reader().apply(setting.fallback()));
    }

    private static <T> Optional<T> read(Setting<T> setting, String name, Map<String, String> source) {
        return Optional.ofNullable(source.get(name)).map(text -> Values.named(name, text.strip(), setting.reader()));
    }
}
