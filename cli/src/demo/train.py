"""Trains the demo's models, and writes each with some requests that it takes.

Two more, for a large demo, are made up and untrained.

Needs scikit-learn, skl2onnx, onnxruntime, pandas and XGBoost. The data sets come with scikit-learn and are
from the UCI Machine Learning Repository:

- Iris: R. A. Fisher, 1936.
- Optical Recognition of Handwritten Digits: E. Alpaydin and C. Kaynak, 1998.
- Wine: S. Aeberhard and M. Forina, 1991.
"""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from xgboost import XGBClassifier

FOLDER = Path(__file__).resolve().parents[1] / "main/resources/dev/glasshive/cli/demo"
REQUESTS = 32


def write_requests(name, datatype, rows):
    with open(FOLDER / f"{name}.jsonl", "w") as requests:
        for row in rows:
            tensor = {"name": "x", "datatype": datatype, "shape": [1, len(row)], "data": row.tolist()}
            print(json.dumps({"inputs": [tensor]}, separators=(",", ":")), file=requests)


def save(name, nodes, x, y, weights):
    initializers = [numpy_helper.from_array(value, key) for key, value in weights.items()]
    graph = helper.make_graph(nodes, name, [x], [y], initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.checker.check_model(model)
    onnx.save(model, FOLDER / f"{name}.onnx")


def forecast(random, width=32, steps=70_000):
    """A recurrence that takes many small steps."""
    info = helper.make_tensor_value_info
    state = lambda name: info(name, TensorProto.FLOAT, [None, width])
    step = helper.make_graph(
        [
            helper.make_node("Identity", ["more"], ["still"]),
            helper.make_node("MatMul", ["before", "w"], ["mixed"]),
            helper.make_node("Tanh", ["mixed"], ["after"]),
        ],
        "step",
        [info("turn", TensorProto.INT64, []), info("more", TensorProto.BOOL, []), state("before")],
        [info("still", TensorProto.BOOL, []), state("after")],
    )
    weights = {"w": random.normal(0, 2 / width**0.5, (width, width)).astype("f4"), "steps": np.array(steps)}
    save("forecast", [helper.make_node("Loop", ["steps", "", "x"], ["y"], body=step)], state("x"), state("y"), weights)
    write_requests("forecast", "FP32", random.random((REQUESTS, width)).round(3))


def recommender(random, items=100):
    """A table of items. A quarter of its requests ask for one that is newer than the table."""
    x = helper.make_tensor_value_info("x", TensorProto.INT64, [None, 1])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1, 4])
    save("recommender", [helper.make_node("Gather", ["table", "x"], ["y"])], x, y, {"table": random.random((items, 4), "f4")})
    write_requests("recommender", "INT64", np.linspace(0, items * 4 // 3, REQUESTS, dtype=int)[:, None])


def export(name, classifier, features, labels):
    train, test, train_labels, test_labels = train_test_split(
        features, labels, test_size=0.25, random_state=0, stratify=labels
    )
    classifier.fit(train, train_labels)
    width = features.shape[1]
    # With the exporter's default ZipMap, as most users' files have it.
    model = to_onnx(classifier, initial_types=[("x", FloatTensorType([None, width]))], name=name, target_opset=17)
    (FOLDER / f"{name}.onnx").write_bytes(model.SerializeToString())

    write_requests(name, "FP32", test[:REQUESTS])

    session = onnxruntime.InferenceSession(model.SerializeToString())
    predicted = session.run(None, {"x": test.astype(np.float32)})[0]
    print(f"{name}: {np.sum(predicted == test_labels)} of {len(test)} held-out rows right")


def wine():
    """As XGBoost saves it, with the names of its columns."""
    features, labels = load_wine(return_X_y=True, as_frame=True)
    train, test, train_labels, test_labels = train_test_split(
        features, labels, test_size=0.25, random_state=0, stratify=labels
    )
    classifier = XGBClassifier(n_estimators=20, max_depth=3).fit(train, train_labels)
    classifier.save_model(FOLDER / "wine.ubj")
    write_requests("wine", "FP32", test.to_numpy()[:REQUESTS])
    print(f"wine: {np.sum(classifier.predict(test) == test_labels)} of {len(test)} held-out rows right")


if __name__ == "__main__":
    iris, digits = load_iris(), load_digits()
    export("iris", LogisticRegression(max_iter=1000), iris.data, iris.target_names[iris.target])
    export("digits", MLPClassifier((32,), max_iter=1000, random_state=0), digits.data, digits.target)
    wine()
    forecast(np.random.default_rng(0))
    recommender(np.random.default_rng(0))
