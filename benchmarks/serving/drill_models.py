"""The drill's models. Each takes one row of four floats, named x, unless its fault is that it does not."""

import os
from pathlib import Path

import numpy as np
import onnx
import xgboost
from onnx import TensorProto, helper, numpy_helper

import models

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64

# A first value with which a reacting model fails, takes about 40 ms, or kills its process.
FAILING, SLOW, FATAL = 50.0, 40_000.0, -(2.0**63)

REACTING_BODY = f"""
        if x[0, 0] == {FAILING}: raise ValueError("out of range")
        if x[0, 0] == {SLOW}: time.sleep(0.04)
        if x[0, 0] < 0: os.abort()
        return {{"y": x}}"""
PYTHON_BODIES = {
    "good": 'return {"y": 2 * x}',
    "failing": 'raise KeyError("a column is missing")',
    "other_inputs": 'return {"y": inputs["features"]}',
    "slower": 'time.sleep(0.03); return {"y": x}',
    "nan": 'return {"y": x * float("nan")}',
    "checking": REACTING_BODY,
    "looping": REACTING_BODY,
    "crashing": REACTING_BODY,
}


def graph(nodes: list[onnx.NodeProto], giving: int, **weights: np.ndarray) -> onnx.ModelProto:
    x, y = helper.make_tensor_value_info("x", FLOAT, [None, None]), helper.make_tensor_value_info("y", giving, None)
    constants = [numpy_helper.from_array(values, name) for name, values in weights.items()]
    whole = helper.make_graph(nodes, "graph", [x], [y], constants)
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def network(kind: str) -> onnx.ModelProto:
    node, value = helper.make_node, helper.make_tensor_value_info
    step = helper.make_graph(
        [node("Identity", ["go"], ["again"]), node("Identity", ["value"], ["next"])],
        "step",
        [value("turn", INT64, []), value("go", TensorProto.BOOL, []), value("value", FLOAT, None)],
        [value("again", TensorProto.BOOL, None), value("next", FLOAT, None)],
    )
    loop = node("Loop", ["rounds", "", "x"], ["y"], body=step)
    whole = node("Cast", ["x"], ["whole"], to=INT64)
    return {
        "good": lambda: models.mlp([4, 16, 3], np.random.default_rng(0)),
        "failing": lambda: graph([node("MatMul", ["x", "w"], ["y"])], FLOAT, w=np.ones((7, 1), "f4")),
        "other_inputs": lambda: models.mlp([6, 16, 3], np.random.default_rng(0)),
        "slower": lambda: graph([loop], FLOAT, rounds=np.array(20_000)),
        "nan": lambda: graph([node("Mul", ["x", "w"], ["y"])], FLOAT, w=np.array(np.nan, "f4")),
        "checking": lambda: graph([whole, node("Gather", ["w", "whole"], ["y"])], FLOAT, w=np.ones(10, "f4")),
        "looping": lambda: graph([whole, node("ReduceMax", ["whole"], ["rounds"], keepdims=0), loop], FLOAT),
        "crashing": lambda: graph([whole, node("Div", ["whole", "w"], ["y"])], INT64, w=np.array([-1])),
    }[kind]()


def write(folder: Path, kind: str, python: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if python:
        head = 'import os, time\nclass Model:\n    def predict(self, inputs):\n        x = inputs["x"]\n'
        (folder / "model.py").write_text(f"{head}        {PYTHON_BODIES[kind]}\n")
    else:
        onnx.save(network(kind), folder / "model.onnx")


def write_population(repository: Path, numbers: range, scratch: Path) -> None:
    """Half are linear ONNX-ML, a quarter are XGBoost's, one in 50 is a Python class, and the rest are networks."""
    random = np.random.default_rng(0)
    rows = random.random((200, 4))
    xgboost.XGBClassifier(n_estimators=20, max_depth=4).fit(rows, rows[:, 0] > rows[:, 1]).save_model(scratch / "m.ubj")
    onnx.save(network("good"), scratch / "network.onnx")
    (scratch / "linear.onnx").write_bytes((models.DEMO / "iris.onnx").read_bytes())
    for number in numbers:
        if number % 50 == 7:
            write(repository / f"m{number}", "good", python=True)
        else:
            source = scratch / ("linear.onnx" if number % 2 == 0 else "m.ubj" if number % 4 == 1 else "network.onnx")
            os.link(source, repository / f"m{number}{source.suffix}")
