package dev.glasshive.onnx;

import com.google.protobuf.DiscardUnknownFieldsParser;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.glasshive.inference.ModelException;
import dev.glasshive.onnx.internal.Outline;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What an ONNX file says of itself, read without its weights. */
final class ModelOutline {
    private static final String LFS_POINTER = "version https://git-lfs";
    private static final int MAGIC_BYTES = 32;
    private static final Set<String> RANDOM_OPERATORS = Set.of(
            "RandomNormal",
            "RandomNormalLike",
            "RandomUniform",
            "RandomUniformLike",
            "Multinomial",
            "Bernoulli",
            "BiasDropout",
            "BitmaskDropout",
            "BitmaskBiasDropout",
            "Sampling");
    private static final Set<String> DYNAMIC_QUANTIZERS =
            Set.of("DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM", "QAttention");

    /** Before this version of the format every weight was listed as an input, and none could be overridden. */
    private static final long FIRST_IR_WITH_DEFAULTS = 4;

    private final Path file;
    private final Outline.Model model;

    /** The graph's nodes, including those of subgraphs and functions. */
    private final List<Outline.Node> nodes = new ArrayList<>();

    private final List<Outline.Weights> weights = new ArrayList<>();

    private ModelOutline(Path file, Outline.Model model) {
        this.file = file;
        this.model = model;
        visit(model.getGraph());
        model.getFunctionsList().forEach(function -> function.getNodeList().forEach(this::visit));
    }

    static ModelOutline read(Path file) throws IOException, ModelException {
        try (InputStream in = new BufferedInputStream(Files.newInputStream(file))) {
            in.mark(MAGIC_BYTES);
            String start = new String(in.readNBytes(MAGIC_BYTES), StandardCharsets.ISO_8859_1);
            in.reset();
            checkStart(start);
            Outline.Model model =
                    DiscardUnknownFieldsParser.wrap(Outline.Model.parser()).parseFrom(in);
            if (!model.hasGraph()) {
                throw new ModelException("not an ONNX model: it has no graph");
            }
            return new ModelOutline(file, model);
        } catch (InvalidProtocolBufferException e) {
            throw new ModelException("not an ONNX model, or one that is cut short", e);
        }
    }

    static void checkNotPointer(Path file, String subject) throws IOException, ModelException {
        try (InputStream in = Files.newInputStream(file)) {
            if (new String(in.readNBytes(MAGIC_BYTES), StandardCharsets.ISO_8859_1).startsWith(LFS_POINTER)) {
                throw new ModelException(subject + " is a Git LFS pointer; run `git lfs pull`");
            }
        }
    }

    /** Recognises files that are often mistaken for an ONNX model by their first bytes, and says what they are. */
    private static void checkStart(String start) throws ModelException {
        if (start.isEmpty()) {
            throw new ModelException("the file is empty");
        }
        if (start.contains(LFS_POINTER)) {
            throw new ModelException("the file is a Git LFS pointer, not a model; run `git lfs pull`");
        }
        if (start.matches("(?s)(\\x80[\\x02-\\x05]|PK\\x03\\x04).*")) {
            throw new ModelException("not an ONNX model, but a pickle or a zip file, as scikit-learn and PyTorch save"
                    + " them; convert it with skl2onnx or torch.onnx.export");
        }
    }

    Outline.Graph graph() {
        return model.getGraph();
    }

    /** The names of the top graph's weights. */
    Set<String> initializers() {
        return weightsOf(graph()).map(Outline.Weights::getName).collect(Collectors.toSet());
    }

    boolean allowsOverridingInitializers() {
        return model.getIrVersion() >= FIRST_IR_WITH_DEFAULTS;
    }

    boolean hasZipMap() {
        return graph().getNodeList().stream().anyMatch(node -> node.getOpType().equals("ZipMap"));
    }

    Optional<String> mergeHazard() {
        for (Outline.Node node : nodes) {
            String operator = node.getOpType();
            // Dropout's third input can switch training mode on.
            boolean randomDropout = operator.equals("Dropout")
                    && node.getInputCount() > 2
                    && !node.getInput(2).isEmpty();
            if (randomDropout || RANDOM_OPERATORS.contains(operator)) {
                return Optional.of("the graph has the random operator " + operator);
            }
            if (DYNAMIC_QUANTIZERS.contains(operator)) {
                return Optional.of("the graph has " + operator + ", which scales each row by the whole batch");
            }
        }
        return Optional.empty();
    }

    List<Path> dataFiles() throws ModelException {
        try {
            return weights.stream()
                    .flatMap(tensor -> tensor.getExternalDataList().stream())
                    .filter(entry -> entry.getKey().equals("location"))
                    .map(entry -> file.resolveSibling(entry.getValue()))
                    .distinct()
                    .toList();
        } catch (InvalidPathException e) {
            throw new ModelException("an external data file has an impossible name: " + e.getMessage(), e);
        }
    }

    private void visit(Outline.Graph graph) {
        weightsOf(graph).forEach(weights::add);
        graph.getNodeList().forEach(this::visit);
    }

    private void visit(Outline.Node node) {
        nodes.add(node);
        for (Outline.Attribute attribute : node.getAttributeList()) {
            if (attribute.hasTensor()) {
                weights.add(attribute.getTensor());
            }
            if (attribute.hasGraph()) {
                visit(attribute.getGraph());
            }
            attribute.getGraphsList().forEach(this::visit);
        }
    }

    private static Stream<Outline.Weights> weightsOf(Outline.Graph graph) {
        return Stream.concat(
                graph.getInitializerList().stream(),
                graph.getSparseInitializerList().stream().map(Outline.SparseWeights::getValues));
    }
}
