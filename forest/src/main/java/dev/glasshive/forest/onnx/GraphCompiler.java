package dev.glasshive.forest.onnx;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.TensorSpec;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Checks a ModelProto and its graph, and turns them into a {@link GraphPlan}. */
final class GraphCompiler {
    private static final long FIRST_IR = 3;
    private static final long LAST_IR = 13;

    /** From this version of the format on, a request may override an initializer that is listed as an input. */
    private static final long FIRST_IR_WITH_DEFAULTS = 4;

    // The fields of a GraphProto.
    private static final int NODE = 1;
    private static final int INITIALIZER = 5;
    private static final int INPUT = 11;
    private static final int OUTPUT = 12;
    private static final int VALUE_INFO = 13;

    private final ProtoMessage model;
    private final ProtoMessage graph;
    private final GraphPlan plan = new GraphPlan();
    private final GraphNames scope = new GraphNames();

    private GraphCompiler(ProtoMessage model) throws IOException, ModelException {
        this.model = model;
        this.graph = model.one(7);
    }

    static GraphPlan compile(ProtoMessage model) throws IOException, ModelException, CycleException {
        GraphCompiler compiler = new GraphCompiler(model);
        try {
            return compiler.compile();
        } catch (IOException | ModelException e) {
            compiler.checkForCycles();
            throw e;
        }
    }

    private GraphPlan compile() throws IOException, ModelException, CycleException {
        if (model.first(25) != null) {
            throw new ModelException("it has functions, which are not supported");
        }
        // The runtime tells an ONNX file from other formats by its first field, with which every writer starts.
        if (!model.hasAt(0, new byte[] {1 << 3})) {
            throw new ModelException("it does not start with its IR version");
        }
        long version = model.allowing("the model", 1, 2, 3, 4, 5, 6, 7, 8, 14).number(1, 0);
        if (version < FIRST_IR || version > LAST_IR) {
            throw new ModelException("it has IR version " + version + "; expected " + FIRST_IR + " to " + LAST_IR);
        }
        for (ProtoMessage entry : model.all(14)) {
            entry.allowing("its metadata", 1, 2);
        }
        graph.allowing("the graph", NODE, 2, INITIALIZER, 10, INPUT, OUTPUT, VALUE_INFO, 16);
        for (ProtoMessage tensor : graph.all(INITIALIZER)) {
            scope.defineInitializer(tensor.one(Constant.NAME).text(), Constant.read(tensor));
        }
        for (ProtoMessage input : graph.all(INPUT)) {
            addInput(ValueInfo.read(input), version);
        }
        Operators operators = new Operators(plan, scope, Opsets.read(model.all(8)));
        Set<String> names = new HashSet<>();
        for (ProtoMessage message : graph.all(NODE)) {
            Node node = new Node(message);
            node.require(node.name.isEmpty() || names.add(node.name), "has the name of another node");
            operators.add(node);
        }
        for (ProtoMessage info : graph.all(VALUE_INFO)) {
            checkDeclaration(ValueInfo.read(info));
        }
        addOutputs();
        plan.checkInputsAreJoined();
        return plan;
    }

    /** A file that is declined goes to ONNX Runtime, so its trees are checked even if they would not run here. */
    private void checkForCycles() throws IOException, ModelException, CycleException {
        for (ProtoMessage message : graph.all(NODE)) {
            try {
                Node node = new Node(message);
                if (node.operator.startsWith("TreeEnsemble")) {
                    TreeLinks.read(node);
                }
            } catch (IOException | ModelException e) {
                // The links are broken in some other way, which ONNX Runtime refuses by itself.
            }
        }
    }

    private void addInput(ValueInfo input, long version) throws IOException, ModelException {
        if (version < FIRST_IR_WITH_DEFAULTS && scope.isInitializer(input.name())) {
            checkDeclaration(input);
            return;
        }
        TensorSpec spec = input.spec();
        List<Long> shape = spec.shape() == null ? List.of() : spec.shape();
        long columns = shape.size() == 2 ? shape.get(1) : shape.size() == 1 ? 1 : 0;
        if (columns < 1
                || columns > ForestBuilder.MAX_FEATURES
                || spec.type() == DataType.BYTES
                || spec.type() == DataType.UINT8
                || scope.isInitializer(input.name())) {
            throw new ModelException("input " + Quote.of(input.name())
                    + " must be FP32, FP64, INT32 or INT64, with a fixed number of columns and no default");
        }
        scope.define(input.name(), plan.addInput(spec, (int) columns, shape.size() == 2));
    }

    /** ONNX Runtime plans its buffers by these declarations, so a wrong one may fail its load or its runs. */
    private void checkDeclaration(ValueInfo info) throws IOException, ModelException {
        if (!scope.mapKeys(info.name()).isEmpty()) {
            return;
        }
        TensorSpec spec = info.spec();
        boolean right;
        if (scope.isInitializer(info.name())) {
            Constant constant = scope.constant(info.name());
            right = spec.type() == constant.type()
                    && spec.admits(
                            constant.shape().stream().mapToLong(Long::longValue).toArray());
        } else {
            Value value = scope.value(info.name());
            right = spec.type() == value.type() && spec.admits(value.shape((int) TensorSpec.FREE));
        }
        if (!right) {
            throw new ModelException(Quote.of(info.name()) + " is declared with another type or shape than it has");
        }
    }

    private void addOutputs() throws IOException, ModelException {
        Set<String> names = new HashSet<>();
        for (ProtoMessage message : graph.all(OUTPUT)) {
            ValueInfo output = ValueInfo.read(message);
            Value value = scope.value(output.name());
            List<?> keys = scope.mapKeys(output.name());
            // The declared shape is passed on even if it is wrong, as it is for LightGBM's labels.
            TensorSpec spec = keys.isEmpty()
                    ? output.spec()
                    : new TensorSpec(
                            output.name(), DataType.FP32, List.of(TensorSpec.FREE, (long) keys.size()), false, keys);
            if (spec.type() != value.type() || !names.add(output.name())) {
                throw new ModelException("output " + Quote.of(output.name())
                        + " is listed twice, or declared with another type than " + value.type());
            }
            plan.addOutput(spec, value);
        }
        if (names.isEmpty()) {
            throw new ModelException("the graph has no outputs");
        }
    }
}
