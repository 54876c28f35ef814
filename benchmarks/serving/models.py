"""The benchmark's models. Beside each NAME.onnx, NAME.jsonl holds requests of one row, all different."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DEMO = Path(__file__).resolve().parents[2] / "cli/src/main/resources/dev/glasshive/cli/demo"
WIDTHS = [784, 1024, 1024, 10]
IMAGE = [1, 3, 224, 224]


def iris() -> onnx.ModelProto:
    """The demo's, behind an Abs that changes no row. The forest runtime lacks that operator, so a worker runs it."""
    model = onnx.load(DEMO / "iris.onnx")
    model.graph.node[0].input[0] = "magnitudes"
    model.graph.node.insert(0, helper.make_node("Abs", ["x"], ["magnitudes"]))
    return model


def write_iris(folder: Path) -> None:
    onnx.save(iris(), folder / "iris.onnx")
    shutil.copy(DEMO / "iris.jsonl", folder)


def write_all(folder: Path) -> None:
    write_iris(folder)
    random = np.random.default_rng(0)
    onnx.save(mlp(WIDTHS, random), folder / "wide-mlp.onnx")
    with open(folder / "wide-mlp.jsonl", "w") as requests:
        for row in random.random((64, WIDTHS[0])).round(4):
            tensor = {"name": "x", "datatype": "FP32", "shape": [1, WIDTHS[0]], "data": row.tolist()}
            print(json.dumps({"inputs": [tensor]}, separators=(",", ":")), file=requests)


def write_plain_iris(file: Path) -> None:
    """Without its ZipMap, which Glasshive removes too, and which would slow the ceiling."""
    model = iris()
    zip_map = model.graph.node.pop()
    model.graph.output.pop()
    model.graph.output.append(helper.make_tensor_value_info(zip_map.input[0], TensorProto.FLOAT, [None, 3]))
    onnx.save(model, file)


def write_image(folder: Path) -> None:
    """A model that takes an image and does next to nothing with it. image.body is a request, for binary.lua."""
    graph = helper.make_graph(
        [helper.make_node("GlobalAveragePool", ["x"], ["means"])],
        "image",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, *IMAGE[1:]])],
        [helper.make_tensor_value_info("means", TensorProto.FLOAT, [None, IMAGE[1], 1, 1])],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), folder / "image.onnx")
    pixels = np.random.default_rng(0).random(IMAGE, "f4").tobytes()
    tensor = {"name": "x", "datatype": "FP32", "shape": IMAGE, "parameters": {"binary_data_size": len(pixels)}}
    (folder / "image.body").write_bytes(json.dumps({"inputs": [tensor]}).encode() + b"\n" + pixels)


def mlp(widths: list[int], random: np.random.Generator) -> onnx.ModelProto:
    """Its weights are random, which costs the same to run as trained ones."""
    nodes, weights, value = [], [], "x"
    for layer, (width, next_width) in enumerate(pairwise(widths)):
        if layer > 0:
            nodes.append(helper.make_node("Relu", [value], [f"relu{layer}"]))
            value = f"relu{layer}"
        for name, shape in (f"w{layer}", (width, next_width)), (f"b{layer}", next_width):
            weights.append(numpy_helper.from_array(random.normal(0, (2 / width) ** 0.5, shape).astype("f4"), name))
        nodes.append(helper.make_node("Gemm", [value, f"w{layer}", f"b{layer}"], [f"dense{layer}"]))
        value = f"dense{layer}"
    graph = helper.make_graph(
        nodes,
        "mlp",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, widths[0]])],
        [helper.make_tensor_value_info(value, TensorProto.FLOAT, [None, widths[-1]])],
        weights,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
