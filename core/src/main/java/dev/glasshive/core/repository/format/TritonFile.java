package dev.glasshive.core.repository.format;

import com.google.protobuf.TextFormat;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.TextFiles;
import dev.glasshive.core.config.ImportedSettings;
import dev.glasshive.core.config.MlServerPaths;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.config.QueueRules;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.triton.TritonSetup;
import dev.glasshive.worker.triton.wire.DynamicBatching;
import dev.glasshive.worker.triton.wire.ModelConfig;
import dev.glasshive.worker.triton.wire.QueuePolicy;
import dev.glasshive.worker.triton.wire.VersionPolicy;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;

/** Triton's {@code config.pbtxt}. Its methods throw {@link SettingsException}. */
final class TritonFile {
    private static final int MAX_BYTES = 1 << 20;
    private static final TextFormat.Parser PARSER = TextFormat.Parser.newBuilder()
            .setSingularOverwritePolicy(TextFormat.Parser.SingularOverwritePolicy.FORBID_SINGULAR_OVERWRITES)
            .build();

    private final TritonSetup setup;
    private final ModelConfig config;
    private final Optional<PipelineGraph> ensemble;

    /** Refuses what Triton would refuse, and what would mean something else here. Messages name the file as {@code shown}. */
    TritonFile(Path folder, String shown) {
        this.config = parse(folder.resolve(TritonSetup.FILE), shown);
        this.setup = new TritonSetup(config, folder);
        TritonChecks.problemWith(setup).ifPresent(problem -> {
            throw new SettingsException(shown + ": " + problem);
        });
        try {
            this.ensemble = setup.isEnsemble() ? Optional.of(TritonEnsemble.graphOf(config)) : Optional.empty();
        } catch (SettingsException e) {
            throw new SettingsException(shown + ": " + e.getMessage(), e);
        }
    }

    /** The model's file in each version's folder. */
    String modelFileName() {
        if (!config.getDefaultModelFilename().isEmpty()) {
            return config.getDefaultModelFilename();
        }
        return setup.isFil() ? new FilConfig(config).fileName() : ModelFileType.ONNX.fileName();
    }

    boolean isEnsemble() {
        return ensemble.isPresent();
    }

    String runtime() {
        return isEnsemble() ? PipelineGraph.RUNTIME : setup.isFil() ? Runtimes.FOREST : Runtimes.ONNX;
    }

    /** The files that the configuration names: labels and warm-up data. */
    List<Path> namedFiles() {
        return setup.namedFiles().stream().map(setup.folder()::resolve).toList();
    }

    boolean namesVersions() {
        return config.getVersionPolicy().hasSpecific();
    }

    /** Picks the versions that the version policy serves. */
    Set<Long> chooseVersions(NavigableSet<Long> present) {
        VersionPolicy policy = config.getVersionPolicy();
        if (policy.hasAll()) {
            return present;
        }
        if (!policy.hasSpecific()) {
            int count = policy.hasLatest() ? policy.getLatest().getNumVersions() : 1;
            return present.descendingSet().stream()
                    .limit(Integer.toUnsignedLong(count))
                    .collect(Collectors.toSet());
        }
        return policy.getSpecific().getVersionsList().stream()
                .filter(present::contains)
                .collect(Collectors.toSet());
    }

    /** Translates the configuration, which counts rows and microseconds. {@code present} are the versions on disk. */
    ModelSettings settings(String name, Set<Long> present, String stamp, ModelSettings usual) {
        int rows = config.getMaxBatchSize();
        DynamicBatching batching = config.getDynamicBatching();
        boolean batches = rows > 0 ? config.hasDynamicBatching() || setup.isPartial() : setup.leavesBatchAxisOpen();
        QueueRules rules = rulesOf(batching);
        ModelSettings.Batching mode = config.hasDynamicBatching() ? ModelSettings.Batching.AUTO : usual.batching();
        long delay = nanosOf(batching.getMaxQueueDelayMicroseconds());
        ModelSettings settings = ModelSettings.imported(
                        batches ? mode : ModelSettings.Batching.OFF,
                        rows > 0 ? rows : usual.maxBatchRows(),
                        !batches ? Duration.ZERO : delay > 0 ? Duration.ofNanos(delay) : usual.maxBatchDelay(),
                        queueSizeFor(rules, usual.maxQueue()),
                        new ImportedSettings(
                                Integer.MAX_VALUE,
                                batching.getPreferredBatchSizeList().stream()
                                        .min(Integer::compare)
                                        .orElse(Integer.MAX_VALUE),
                                rules,
                                Optional.of(setup),
                                MlServerPaths.NONE,
                                setup.isFil() ? new FilConfig(config).parameters() : Map.of(),
                                "",
                                stamp,
                                TritonChecks.ignored(setup, name, present, batches)))
                .completedBy(usual);
        return ensemble.map(settings::withPipeline).orElse(settings);
    }

    private static ModelConfig parse(Path file, String shown) {
        ModelConfig.Builder config = ModelConfig.newBuilder();
        String text = "";
        try {
            text = TextFiles.read(file, MAX_BYTES);
            PARSER.merge(text, config);
            return config.build();
        } catch (TextFormat.ParseException e) {
            throw new SettingsException(
                    shown + ", line " + Math.max(1, e.getLine()) + ": " + describe(e) + oddCharacter(text, e.getLine()),
                    e);
        } catch (IOException e) {
            throw new SettingsException(shown + " " + e.getMessage(), e);
        } catch (StackOverflowError e) {
            throw new SettingsException(shown + " is nested too deeply", e);
        }
    }

    private static String describe(TextFormat.ParseException failure) {
        String problem = String.valueOf(failure.getMessage())
                .replaceFirst("^\\d+:\\d+: ", "")
                .replaceFirst(
                        "(?s)^Input contains unknown fields.*?\\n\\S+\\t(\\S+\\.)?(\\S+).*", "unknown field '$2'");
        return Text.shorten(problem, 200);
    }

    /**
     * Names a character on the line that looks like a plain quote or space and is not, as word processors leave them.
     */
    private static String oddCharacter(String text, int line) {
        return text.lines()
                .skip(Math.max(0, line - 1))
                .limit(1)
                .flatMapToInt(found -> found.replaceFirst("#.*", "").codePoints())
                .filter(point -> point == 0 || (point > 0x7F && !Character.isLetterOrDigit(point)))
                .mapToObj(point -> point == 0
                        ? " The file looks like UTF-16; save it as UTF-8"
                        : " The line has a " + Character.getName(point) + "; only plain quotes and spaces are read")
                .findFirst()
                .orElse("");
    }

    private static QueueRules rulesOf(DynamicBatching batching) {
        boolean levelled = batching.getPriorityLevels() != 0;
        return new QueueRules(
                levelled ? batching.getPriorityLevels() : QueueRules.USUAL.levels(),
                levelled ? batching.getDefaultPriorityLevel() : QueueRules.USUAL.usualLevel(),
                Optional.of(policyOf(batching.getDefaultQueuePolicy())),
                batching.getPriorityQueuePolicyMap().entrySet().stream()
                        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, entry -> policyOf(entry.getValue()))));
    }

    private static QueueRules.Policy policyOf(QueuePolicy policy) {
        boolean rejects = policy.getTimeoutAction() == QueuePolicy.TimeoutAction.REJECT;
        return new QueueRules.Policy(
                (int) Math.min(Integer.toUnsignedLong(policy.getMaxQueueSize()), ModelSettings.MAX_COUNT),
                rejects ? nanosOf(policy.getDefaultTimeoutMicroseconds()) : 0,
                rejects && policy.getAllowTimeoutOverride());
    }

    /**
     * The size of our one queue: the sum of Triton's queues, one for each level. One without a limit counts as {@code unlimited}.
     */
    private int queueSizeFor(QueueRules rules, int unlimited) {
        ToIntFunction<QueueRules.Policy> size = policy -> policy.maxWaiting() > 0 ? policy.maxWaiting() : unlimited;
        long levels = Math.max(1, Math.min(config.getDynamicBatching().getPriorityLevels(), ModelSettings.MAX_COUNT));
        long others = Math.max(0, levels - rules.policies().size());
        int usual = rules.usualPolicy().map(QueueRules.Policy::maxWaiting).orElse(0);
        long total =
                rules.policies().values().stream().mapToInt(size).asLongStream().sum()
                        + (usual > 0 ? others * usual : Math.min(1, others) * unlimited);
        return (int) Math.min(total, ModelSettings.MAX_COUNT);
    }

    /** Caps the time at a day, since no request lives longer. */
    private static long nanosOf(long unsignedMicros) {
        long day = TimeUnit.DAYS.toMicros(1);
        return TimeUnit.MICROSECONDS.toNanos(unsignedMicros < 0 ? day : Math.min(unsignedMicros, day));
    }
}
