package dev.glasshive.core.repository.format;

import dev.glasshive.common.Text;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.TritonSetup;
import dev.glasshive.worker.triton.wire.DynamicBatching;
import dev.glasshive.worker.triton.wire.ModelConfig;
import dev.glasshive.worker.triton.wire.ModelInput;
import dev.glasshive.worker.triton.wire.ModelOutput;
import dev.glasshive.worker.triton.wire.QueuePolicy;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Checks a {@code config.pbtxt} for what we do not do. A harmless setting is reported, and any other refuses the model.
 */
final class TritonChecks {
    private static final int MAX_WARM_UP_RUNS = 1000;
    private static final int MAX_RANK = 31;
    private static final String REMOVE = "; remove that, and have callers send the tensors as the model takes them";

    private TritonChecks() {}

    /** Why the model cannot be served, with the remedy. */
    static Optional<String> problemWith(TritonSetup setup) {
        ModelConfig config = setup.config();
        return Stream.of(
                        otherBackends(setup),
                        otherMeanings(config),
                        badScheduling(config),
                        badTensors(config),
                        badNames(setup))
                .flatMap(List::stream)
                .findFirst();
    }

    /** A sentence for each setting that has no effect. */
    static List<String> ignored(TritonSetup setup, String name, Set<Long> versions, boolean batches) {
        ModelConfig config = setup.config();
        List<String> ignored = new ArrayList<>();
        DynamicBatching batching = config.getDynamicBatching();
        add(
                ignored,
                !config.getName().isEmpty() && !config.getName().equals(name),
                "name is ignored: the model is served as " + Text.quote(name));
        add(
                ignored,
                config.getInstanceGroupCount() > 0,
                "instance_group is ignored: models run on the CPU, in the slots of --threads and --workers");
        add(ignored, config.hasOptimization(), "optimization is ignored: the runtime's defaults for the CPU apply");
        Set<String> parameters = new TreeSet<>(config.getParametersMap().keySet());
        if (setup.isFil()) {
            parameters.removeAll(FilConfig.APPLIED);
        }
        add(
                ignored,
                !parameters.isEmpty(),
                "parameters is ignored" + (setup.isFil() ? " for " : ": ") + Text.quoteAll(parameters));
        add(ignored, config.getResponseCache().getEnable(), "response_cache is ignored: every request is run");
        add(ignored, config.getMetricTagsCount() > 0, "metric_tags is ignored: the type in model.yaml is a label");
        add(
                ignored,
                config.getEnsembleScheduling().getMaxInflightRequests() > 0,
                "max_inflight_requests is ignored: each member has its max_queue");
        add(ignored, config.hasModelMetrics(), "model_metrics is ignored");
        add(ignored, config.getCcModelFilenamesCount() > 0, "cc_model_filenames is ignored: models run on the CPU");
        add(ignored, !config.getRuntime().isEmpty(), "runtime is ignored");
        add(ignored, config.hasModelOperations(), "model_operations is ignored: list the libraries in --custom-ops");
        add(
                ignored,
                config.hasModelRepositoryAgents(),
                "model_repository_agents is ignored: the files are loaded as they are, unchecked");
        add(ignored, config.hasDynamicBatching() && !batches, "dynamic_batching is ignored: max_batch_size is 0");
        add(
                ignored,
                Stream.concat(
                                Stream.of(batching.getDefaultQueuePolicy()),
                                batching.getPriorityQueuePolicyMap().values().stream())
                        .anyMatch(policy -> policy.getTimeoutAction() == QueuePolicy.TimeoutAction.DELAY),
                "timeout_action DELAY is ignored: a request that has waited long keeps its place");
        List<Long> missing = config.getVersionPolicy().getSpecific().getVersionsList().stream()
                .filter(version -> !versions.contains(version))
                .toList();
        add(ignored, !missing.isEmpty(), "version_policy is ignored for " + missing + ": there is no such version");
        return ignored.stream().map(text -> TritonSetup.FILE + ": " + text).toList();
    }

    private static List<String> otherBackends(TritonSetup setup) {
        ModelConfig config = setup.config();
        List<String> problems = new ArrayList<>();
        if (setup.isEnsemble()) {
            return problems;
        }
        String convert =
                " is not supported: only \"onnxruntime\" and \"fil\" are. Export the model to VERSION/model.onnx, and set"
                        + " backend to \"onnxruntime\". Python code can be served as a model.py with a class Model, without config.pbtxt, and with --python";
        add(
                problems,
                !List.of("", "onnxruntime", TritonSetup.FIL).contains(config.getBackend()),
                "the backend " + Text.quote(config.getBackend()) + convert);
        add(
                problems,
                !List.of("", setup.isFil() ? TritonSetup.FIL : "onnxruntime_onnx")
                        .contains(config.getPlatform()),
                "the platform " + Text.quote(config.getPlatform()) + convert);
        if (setup.isFil()) {
            problems.addAll(new FilConfig(config).problems());
        }
        return problems;
    }

    private static List<String> otherMeanings(ModelConfig config) {
        List<String> problems = new ArrayList<>();
        add(
                problems,
                config.hasSequenceBatching(),
                "sequence_batching is not supported, since no state is kept between requests; remove it, and have"
                        + " callers pass the state as an input and get it as an output");
        add(
                problems,
                config.getModelTransactionPolicy().getDecoupled(),
                "decoupled is not supported, since each request gets one reply; remove model_transaction_policy");
        add(problems, config.getBatchInputCount() > 0, "batch_input is not supported" + REMOVE);
        add(problems, config.getBatchOutputCount() > 0, "batch_output is not supported" + REMOVE);
        add(
                problems,
                config.getInputList().stream().anyMatch(ModelInput::getAllowRaggedBatch),
                "allow_ragged_batch is not supported" + REMOVE);
        add(
                problems,
                config.getInputList().stream()
                                .anyMatch(input -> input.getIsShapeTensor() || input.getIsNonLinearFormatIo())
                        || config.getOutputList().stream()
                                .anyMatch(output -> output.getIsShapeTensor() || output.getIsNonLinearFormatIo()),
                "is_shape_tensor and is_non_linear_format_io are not supported" + REMOVE);
        return problems;
    }

    private static List<String> badScheduling(ModelConfig config) {
        List<String> problems = new ArrayList<>();
        DynamicBatching batching = config.getDynamicBatching();
        long levels = batching.getPriorityLevels();
        add(problems, config.getMaxBatchSize() < 0, "max_batch_size must be 0 or more");
        add(
                problems,
                batching.getPreferredBatchSizeList().stream().anyMatch(size -> size < 1),
                "each preferred_batch_size must be 1 or more");
        add(
                problems,
                levels != 0 && (batching.getDefaultPriorityLevel() < 1 || batching.getDefaultPriorityLevel() > levels),
                "default_priority_level must be from 1 to priority_levels");
        add(
                problems,
                batching.getPriorityQueuePolicyMap().keySet().stream().anyMatch(level -> level < 1 || level > levels),
                "each key of priority_queue_policy must be from 1 to priority_levels");
        add(
                problems,
                config.getModelWarmupList().stream()
                        .anyMatch(sample -> sample.getBatchSize() < 0
                                || sample.getCount() < 0
                                || sample.getCount() > MAX_WARM_UP_RUNS),
                "a warm-up's count may be at most " + MAX_WARM_UP_RUNS + ", and its batch_size at most "
                        + Integer.MAX_VALUE);
        return problems;
    }

    private static List<String> badTensors(ModelConfig config) {
        List<String> problems = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        for (ModelInput input : config.getInputList()) {
            checkTensor(
                    problems,
                    seen,
                    "input " + Text.quote(input.getName()),
                    input.getDimsList(),
                    input.hasReshape() ? input.getReshape().getShapeList() : input.getDimsList());
        }
        for (ModelOutput output : config.getOutputList()) {
            checkTensor(
                    problems,
                    seen,
                    "output " + Text.quote(output.getName()),
                    output.getDimsList(),
                    output.hasReshape() ? output.getReshape().getShapeList() : output.getDimsList());
        }
        return problems;
    }

    private static void checkTensor(
            List<String> problems, Set<String> seen, String subject, List<Long> dims, List<Long> reshape) {
        add(problems, !seen.add(subject), subject + " is given twice");
        if (Stream.of(dims, reshape)
                .anyMatch(shape -> shape.size() > MAX_RANK
                        || shape.stream().anyMatch(size -> size < TensorSpec.FREE || size > Integer.MAX_VALUE))) {
            problems.add(subject + " may have " + MAX_RANK + " dimensions, each from -1 to " + Integer.MAX_VALUE);
        } else if (!reshape.equals(dims) && (dims.isEmpty() || !extentsOf(dims).equals(extentsOf(reshape)))) {
            problems.add(subject + " has the dims " + dims + ", which its reshape " + reshape + " cannot hold");
        }
    }

    /** The number of elements before, between and after the free dimensions. */
    private static List<BigInteger> extentsOf(List<Long> shape) {
        List<BigInteger> extents = new ArrayList<>(List.of(BigInteger.ONE));
        for (long size : shape) {
            if (size == TensorSpec.FREE) {
                extents.add(BigInteger.ONE);
            } else {
                extents.add(extents.remove(extents.size() - 1).multiply(BigInteger.valueOf(size)));
            }
        }
        return extents;
    }

    private static List<String> badNames(TritonSetup setup) {
        return Stream.concat(Stream.of(setup.config().getDefaultModelFilename()), setup.namedFiles().stream())
                .filter(name -> name.matches("(?s)/.*|(.*/)?\\.\\.(/.*)?|.*\0.*"))
                .map(name -> "the file " + Text.quote(name) + " must lie in the model's folder")
                .toList();
    }

    private static void add(List<String> sentences, boolean applies, String sentence) {
        if (applies) {
            sentences.add(sentence);
        }
    }
}
