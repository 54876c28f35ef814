package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

/** The table of supported operators. It gives each node's inputs to the class that knows its arithmetic. */
final class Operators {
    /** Before this version, arithmetic broadcasts by other rules. */
    private static final int FIRST_STANDARD_OPSET = 7;

    private static final int TREE_ENSEMBLE_OPSET = 5;

    private final GraphPlan plan;
    private final GraphNames scope;
    private final Opsets opsets;

    Operators(GraphPlan plan, GraphNames scope, Opsets opsets) {
        this.plan = plan;
        this.scope = scope;
        this.opsets = opsets;
    }

    void add(Node node) throws IOException, ModelException, CycleException {
        List<Value> results;
        if (node.domain.equals(Opsets.ML_DOMAIN)) {
            node.require(opsets.ml() > 0, "is of an operator set that the model does not import");
            results = ml(node);
        } else {
            node.require(node.domain.isEmpty(), "is of a custom domain");
            results = List.of(standard(node));
            int first = node.operator.equals("Identity") ? 1 : FIRST_STANDARD_OPSET;
            node.require(opsets.standard() >= first, "is of too old an operator set");
        }
        node.checkAllUsed();
        node.require(node.outputs.size() == results.size(), "has the wrong number of outputs");
        for (int i = 0; i < results.size(); i++) {
            scope.define(node.outputs.get(i), results.get(i));
        }
        if (node.operator.equals("Identity")) {
            scope.setMapKeys(node.outputs.get(0), scope.mapKeys(node.inputs.get(0)));
        }
    }

    private List<Value> ml(Node node) throws IOException, ModelException, CycleException {
        return switch (node.operator) {
            case "TreeEnsembleRegressor" -> List.of(trees(node, false).regressor());
            case "TreeEnsembleClassifier" -> trees(node, false).classifier();
            case "TreeEnsemble" -> List.of(trees(node, true).ensemble());
            case "LinearRegressor" -> List.of(Linear.regressor(plan, node, matrix(node, 1)));
            case "LinearClassifier" -> Linear.classifier(plan, node, matrix(node, 1));
            case "Scaler" -> List.of(Elementwise.scale(plan, node, matrix(node, 1)));
            case "Imputer" -> List.of(Elementwise.impute(plan, node, matrix(node, 1)));
            case "Normalizer" -> List.of(Normalizer.add(plan, node, matrix(node, 1)));
            case "ArrayFeatureExtractor" ->
                List.of(Columns.extract(plan, node, matrix(node, 2), scope.constant(node.inputs.get(1))));
            case "ZipMap" -> List.of(zipMap(node));
            default -> throw node.unsupported("is not one of those that it knows");
        };
    }

    private Value standard(Node node) throws IOException, ModelException {
        return switch (node.operator) {
            case "Identity" -> first(node, 1);
            case "Cast" -> cast(node);
            case "Add" -> arithmetic(node, Double::sum);
            case "Sub" -> arithmetic(node, (a, b) -> a - b);
            case "Mul" -> arithmetic(node, (a, b) -> a * b);
            case "Div" -> arithmetic(node, (a, b) -> a / b);
            case "Sum" -> sum(node);
            case "Exp" -> unary(node, Math::exp);
            case "Sigmoid" -> unary(node, PostTransform::approximateLogistic);
            case "Concat" -> Columns.concat(plan, node, all(node));
            case "Reshape" -> Columns.reshape(node, first(node, 2), scope.constant(node.inputs.get(1)));
            default -> throw node.unsupported("is not one of those that it knows");
        };
    }

    private TreeOperators trees(Node node, boolean opset5) throws IOException, ModelException, CycleException {
        node.require(opset5 == (opsets.ml() == TREE_ENSEMBLE_OPSET), "is not in this version of ONNX-ML");
        Value in = matrix(node, 1);
        node.require(in.type().isFloatingPoint() || node.operator.endsWith("Classifier"), "takes integers");
        return new TreeOperators(plan, node, Elementwise.floating(plan, in), opsets.ml());
    }

    private Value zipMap(Node node) throws IOException, ModelException {
        Value in = matrix(node, 1);
        node.require(in.type() == DataType.FP32 && node.outputs.size() == 1, "does not take one FP32 matrix");
        scope.setMapKeys(node.outputs.get(0), node.labels("classlabels_int64s"));
        return in;
    }

    private Value cast(Node node) throws IOException, ModelException {
        Value in = first(node, 1);
        DataType to = Constant.typeOf(node.get("to").integer());
        // What a float that is out of an integer's range becomes depends on the processor.
        node.require(
                to == in.type() || (to.isFloatingPoint() && in.type() != DataType.BYTES), "gives integers or strings");
        return Elementwise.cast(plan, in, to);
    }

    private Value unary(Node node, DoubleUnaryOperator function) throws ModelException {
        Value in = first(node, 1);
        node.require(in.type() == DataType.FP32, "does not take FP32");
        return Elementwise.map(plan, in, function);
    }

    private Value arithmetic(Node node, DoubleBinaryOperator operator) throws ModelException {
        node.require(node.inputs.size() == 2, "has the wrong number of inputs");
        String left = node.inputs.get(0);
        String right = node.inputs.get(1);
        if (scope.isInitializer(right)) {
            return Elementwise.broadcast(plan, node, scope.value(left), scope.constant(right), operator);
        }
        if (scope.isInitializer(left)) {
            return Elementwise.broadcast(
                    plan, node, scope.value(right), scope.constant(left), (a, b) -> operator.applyAsDouble(b, a));
        }
        return Elementwise.combine(plan, node, scope.value(left), scope.value(right), operator);
    }

    private Value sum(Node node) throws ModelException {
        List<Value> terms = all(node);
        Value sum = terms.get(0);
        node.require(sum.type().isFloatingPoint(), "does not take FP32 or FP64");
        for (Value term : terms.subList(1, terms.size())) {
            sum = Elementwise.combine(plan, node, sum, term, Double::sum);
        }
        return sum;
    }

    /** The first of so many inputs. */
    private Value first(Node node, int inputs) throws ModelException {
        node.require(node.inputs.size() == inputs, "has the wrong number of inputs");
        return scope.value(node.inputs.get(0));
    }

    private Value matrix(Node node, int inputs) throws ModelException {
        Value value = first(node, inputs);
        node.require(value.matrix(), "does not take a matrix");
        return value;
    }

    private List<Value> all(Node node) throws ModelException {
        node.require(!node.inputs.isEmpty(), "has no inputs");
        List<Value> values = new ArrayList<>();
        for (String name : node.inputs) {
            values.add(scope.value(name));
        }
        return values;
    }
}
