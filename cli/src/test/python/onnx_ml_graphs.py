"""Seeded ONNX-ML graphs with what the converters do not write: opset 5, rare modes and transforms, and odd files."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

ML = "ai.onnx.ml"
COLUMNS = 3
FLOAT, DOUBLE, INT32, INT64 = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
SMALL = [0.0, 1.0, 2.0, 3.0, 30.0, 2.5]
WHOLE = [-1.0, 0.0, 1.0, 2.0, 3.0, 31.0, 32.0, 33.0, 64.0, 65.0]


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def tensor(values, element, name=None):
    return numpy_helper.from_array(np.array(values, helper.tensor_dtype_to_np_dtype(element)), name)


def model_of(nodes, element, outputs, ml, constants=()):
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("x", element, [None, COLUMNS])],
        [helper.make_tensor_value_info(name, kind, None) for name, kind in outputs.items()],
        constants,
    )
    return helper.make_model(
        graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(ML, ml)]
    )


def grow(random, depth, modes, categories, leaf, mixed_nan):
    """A leaf is a list of (output, weight). A split is (mode, feature, values, NaN is true, true child, false child)."""
    if depth == 0 or random.random() < 0.1:
        return leaf()
    mode, feature = pick(random, *modes), int(random.integers(COLUMNS))
    yes, no = (grow(random, depth - 1, modes, categories, leaf, mixed_nan) for _ in range(2))
    if mode < 4:
        return (
            mode,
            feature,
            [pick(random, random.normal(), random.normal(), 0.0, 1.0, np.inf)],
            pick(random, 0, 1),
            yes,
            no,
        )
    nan_is_true = pick(random, 0, 1)
    for _ in range(random.integers(1, 4) if mode != 5 else 1):
        members = random.choice(categories, random.integers(1, 4) if mode == 6 else 1, replace=False)
        no = (mode, feature, members.tolist(), pick(random, 0, 1) if mixed_nan else nan_is_true, yes, no)
    return no


def trees(random, outputs, last_mode, odd, vectors):
    low = pick(random, 0, -1)
    modes = pick(random, range(last_mode + 1), range(last_mode + 1), [int(random.integers(last_mode + 1))])
    categories = SMALL + WHOLE
    if last_mode == 6:
        # ONNX Runtime has one way with sets of small members, and another with the rest.
        categories = pick(random, SMALL, WHOLE, [0.0, 1.0, 2.0, 3.0, 4.0, 31.0])

    same_weights, sparse, mixed_nan, single_leaves = (odd and random.random() < 0.35 for _ in range(4))

    def weight():
        return float(
            pick(random, 0.25, -0.125 * low) if same_weights and random.integers(2) else random.uniform(low, 1) / 4
        )

    def leaf():
        if sparse and random.random() < 0.3:
            return [
                (int(output), weight())
                for output in random.integers(outputs, size=pick(random, 1, 1, 1, 2) if vectors else 1)
            ]
        return [(output, weight()) for output in range(outputs)] if vectors else [(len(grown) % outputs, weight())]

    grown = []
    while len(grown) < outputs + random.integers(4):
        root = grow(random, 3, modes, categories, leaf, mixed_nan)
        grown += [root] if single_leaves or isinstance(root, tuple) else []
    return grown


def older_attributes(random, roots, prefix, element, ml):
    """Nodes get numbers in any order, and the true branches of a chain are sometimes one node."""
    nodes, weights, share = [], [], pick(random, False, True)

    def add(tree, root, numbers, known):
        if share and id(root) in known:
            return known[id(root)]
        number = known[id(root)] = next(numbers)
        at = len(nodes)
        nodes.append((tree, number, "LEAF", 0, 0.0, 0, 0, 0))
        if isinstance(root, list):
            weights.extend((tree, number, output, weight) for output, weight in root)
        else:
            children = [add(tree, child, numbers, known) for child in root[4:]]
            nodes[at] = (tree, number, MODES[root[0]], root[1], float(root[2][0]), root[3], *children)
        return number

    for tree, root in enumerate(roots):
        add(tree, root, iter(range(10**6)), {})
    if random.integers(2):
        order = {
            tree: random.permutation(sum(node[0] == tree for node in nodes)).tolist() for tree in range(len(roots))
        }
        nodes = [(2 * t, order[t][n], *rest, order[t][yes], order[t][no]) for t, n, *rest, yes, no in nodes]
        weights = [(2 * t, order[t][n], *rest) for t, n, *rest in weights]
    names = [
        "treeids",
        "nodeids",
        "modes",
        "featureids",
        "values",
        "missing_value_tracks_true",
        "truenodeids",
        "falsenodeids",
    ]
    found = {"nodes_" + name: list(values) for name, values in zip(names, zip(*nodes))}
    found |= {
        f"{prefix}_{name}": list(values)
        for name, values in zip(["treeids", "nodeids", "ids", "weights"], zip(*weights))
    }
    if ml >= 3 and element in (FLOAT, DOUBLE) and random.integers(2):
        for name in ("nodes_values", prefix + "_weights"):
            found[name + "_as_tensor"] = tensor(found.pop(name), element)
    return found


def bases(random, count):
    return {"base_values": random.uniform(-0.2, 0.2, count).tolist()} if count else {}


def labels(random, count, integers):
    if random.integers(2):
        return {integers: [5 + 2 * i for i in range(count)]}, INT64
    return {"classlabels_strings": ["c" * i for i in range(count)]}, TensorProto.STRING


def regressor(random, odd=False):
    element, ml, targets = pick(random, FLOAT, DOUBLE), pick(random, 1, 3, 4), pick(random, 1, 1, 3)
    element = pick(random, element, element, INT64) if odd else element
    roots = trees(random, targets, 5, odd, pick(random, False, True))
    found = older_attributes(random, roots, "target", element, ml) | bases(random, pick(random, 0, targets))
    found["aggregate_function"] = pick(random, "SUM", "AVERAGE", *(["SUM", "MIN"] if odd else []))
    found["post_transform"] = pick(random, *TRANSFORMS)
    node = helper.make_node("TreeEnsembleRegressor", ["x"], ["y"], domain=ML, n_targets=targets, **found)
    return model_of([node], element, {"y": FLOAT}, ml)


def classifier(random, odd=False):
    element, ml = pick(random, FLOAT, DOUBLE, INT32, INT64), pick(random, 1, 3)
    scores, classes = pick(random, (1, 2), (1, 2), (2, 2), (3, 3), (5, 5), *([(2, 3), (1, 1)] if odd else []))
    roots = trees(random, scores, 5, odd, pick(random, False, True))
    found = older_attributes(random, roots, "class", element, ml)
    found |= bases(
        random, pick(random, 0, 0, 0, 1, 2, scores, scores) if odd else pick(random, 0, 0 if scores == 2 else scores)
    )
    found["post_transform"] = pick(random, *TRANSFORMS[: 5 if odd or scores > 1 else 4])
    names, label_type = labels(random, classes, "classlabels_int64s")
    node = helper.make_node("TreeEnsembleClassifier", ["x"], ["label", "y"], domain=ML, **found, **names)
    return model_of([node], element, {"label": label_type, "y": FLOAT}, ml)


def ensemble(random, odd=False):
    element, targets = pick(random, FLOAT, DOUBLE), pick(random, 1, 1, 3)
    splits, leaves = [], []

    def add(root):
        """Returns the node's number, and whether it is a leaf."""
        if isinstance(root, list):
            leaves.append(root[0])
            return len(leaves) - 1, 1
        at = len(splits)
        splits.append(None)
        splits[at] = (*root[:4], *add(root[4]), *add(root[5]))
        return at, 0

    def add_root(root):
        if isinstance(root, tuple):
            return add(root)[0]
        splits.append((0, 0, [0.0], 0, *(2 * add(root))))
        return len(splits) - 1

    roots = [add_root(root) for root in trees(random, targets, 6, odd, False)]
    modes, features, values, *rest = (list(column) for column in zip(*splits))
    names = ["missing_value_tracks_true", "truenodeids", "trueleafs", "falsenodeids", "falseleafs"]
    found = {"nodes_" + name: column for name, column in zip(names, rest)}
    if members := [member for mode, each in zip(modes, values) if mode == 6 for member in [*each, np.nan]]:
        found["membership_values"] = tensor(members, element)
    node = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["y"],
        domain=ML,
        n_targets=targets,
        tree_roots=roots,
        nodes_modes=tensor(modes, TensorProto.UINT8),
        nodes_featureids=features,
        nodes_splits=tensor([each[0] for each in values], element),
        leaf_targetids=[output for output, _ in leaves],
        leaf_weights=tensor([weight for _, weight in leaves], element),
        aggregate_function=pick(random, 0, 1),
        post_transform=pick(random, 0, 0, 0, 1, 2, 3, 4),
        **found,
    )
    return model_of([node], element, {"y": element}, 5)


def linear(random):
    scores = pick(random, 1, 2, 3, 6)
    found = {
        "coefficients": random.normal(size=scores * COLUMNS).tolist(),
        "intercepts": random.normal(size=scores).tolist(),
    }
    # PROBIT magnifies the rounding of a sum without bound, and the trees cover it.
    found["post_transform"] = pick(random, *TRANSFORMS[:4])
    if random.integers(2):
        return model_of(
            [helper.make_node("LinearRegressor", ["x"], ["y"], domain=ML, targets=scores, **found)],
            FLOAT,
            {"y": FLOAT},
            1,
        )
    names, label_type = labels(random, max(scores, 2), "classlabels_ints")
    nodes = [helper.make_node("LinearClassifier", ["x"], ["label", "y"], domain=ML, **found, **names)]
    outputs = {"label": label_type, "y": FLOAT}
    if found["post_transform"] == "LOGISTIC":
        nodes.append(helper.make_node("Normalizer", ["y"], ["z"], domain=ML, norm="L1"))
        outputs["z"] = FLOAT
    return model_of(nodes, pick(random, FLOAT, DOUBLE, INT32, INT64), outputs, 1)


def glue(random):
    """A few operators in a row, whose result is an output and also the input of a linear model."""
    first = element = pick(random, FLOAT, DOUBLE, INT32, INT64)
    nodes, constants = [], []

    def add(operator, *more, domain="", swap=False, **attributes):
        inputs = [nodes[-1].output[0] if nodes else "x", *more]
        nodes.append(
            helper.make_node(operator, inputs[:: -1 if swap else 1], [f"v{len(nodes)}"], domain=domain, **attributes)
        )

    def constant(values, kind):
        constants.append(tensor(values, kind, f"c{len(constants)}"))
        return constants[-1].name

    for _ in range(3):
        choices = ["Cast", "Scaler", "ArrayFeatureExtractor"] + ["Add", "Sub", "Mul", "Div"] * (
            element in (FLOAT, DOUBLE)
        )
        operator = pick(random, *choices, *["Normalizer", "Normalizer", "Imputer", "Sigmoid"] * (element == FLOAT))
        row = random.normal(size=pick(random, 1, COLUMNS)).tolist()
        if operator == "Cast":
            add(operator, to=(element := pick(random, FLOAT, DOUBLE)))
        elif operator == "Scaler":
            add(operator, domain=ML, offset=row, scale=row[::-1])
            element = FLOAT
        elif operator == "ArrayFeatureExtractor":
            add(operator, constant(random.integers(COLUMNS, size=COLUMNS), INT64), domain=ML)
        elif operator == "Normalizer":
            add(operator, domain=ML, norm=pick(random, "MAX", "L1", "L2"))
        elif operator == "Imputer":
            add(operator, domain=ML, imputed_value_floats=row, replaced_value_float=pick(random, np.nan, 0.0))
        elif operator == "Sigmoid":
            add(operator)
        else:
            add(operator, constant(pick(random, row, [row], row[0]), element), swap=pick(random, False, True))
    outputs = {nodes[-1].output[0]: element}
    add("Cast", to=FLOAT)
    add("LinearRegressor", domain=ML, coefficients=[0.0, 2.0, 0.0])
    add("Reshape", constant(pick(random, [-1], [-1, 1]), INT64))
    return model_of(nodes, first, outputs | {nodes[-1].output[0]: FLOAT}, 1, constants)


def misdeclared(random):
    """A sound model with one thing changed, which ONNX Runtime may overlook or refuse."""
    model = pick(random, regressor, classifier, ensemble, linear, glue)(random)
    graph, change = model.graph, random.integers(9)
    node = graph.node[random.integers(len(graph.node))]
    shape = pick(random, [], [1], [None], [None, 1], [None, 7], ["n", 2], [1, 1, 1])
    if change < 2:
        output = graph.output[random.integers(len(graph.output))]
        output.CopyFrom(helper.make_tensor_value_info(output.name, output.type.tensor_type.elem_type, shape))
    elif change == 2:
        graph.value_info.append(helper.make_tensor_value_info(node.output[0], FLOAT, shape))
    elif change == 3:
        model.ir_version = pick(random, 2, 3, 4, 13, 14)
    elif change == 4:
        model.opset_import[0].version = pick(random, 1, 6, 7, 26, 27)
    elif change == 5:
        model.opset_import[1].version = pick(random, 1, 2, 4, 5, 6)
    elif change == 6:
        del model.opset_import[pick(random, 0, 1)]
    elif node.attribute:
        at = random.integers(len(node.attribute))
        values = node.attribute[at].ints or node.attribute[at].floats
        if change == 7 and values:
            del values[-1]
        else:
            del node.attribute[at]
    return model


GRAPHS = {
    "graph-regressor": regressor,
    "graph-classifier": classifier,
    "graph-ensemble": ensemble,
    "graph-linear": linear,
    "graph-glue": glue,
    "odd-graph-regressor": lambda random: regressor(random, True),
    "odd-graph-classifier": lambda random: classifier(random, True),
    "odd-graph-ensemble": lambda random: ensemble(random, True),
    "odd-graph-misdeclared": misdeclared,
}
