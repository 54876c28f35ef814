"""Applies the `inputs` and `outputs` of MLServer's model-settings.json to a model of one of its built-in runtimes."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import ModelError
from .headers import Spec
from .model import Model, Reply, Request
from .tensors import DATATYPES, Tensor, having


def with_declarations(model: Model, parameters: Mapping[str, str]) -> Model:
    """Returns the model itself if the load's parameters declare nothing."""
    inputs, outputs = (json.loads(parameters.get(key) or "[]") for key in ("inputs", "outputs"))
    try:
        return _Declared(model, inputs, outputs) if inputs or outputs else model
    except (KeyError, TypeError, ValueError, AttributeError):
        raise ModelError(
            "each of the inputs and outputs in model-settings.json needs a name, a shape and a datatype such as FP32"
        ) from None


def encoded_as(output: Tensor, content_type: str) -> Tensor:
    """A content type changes only how text and bytes are sent."""
    if content_type not in ("str", "base64", "datetime") or output.array.dtype.kind not in "OSUM":
        return output
    array = output.array
    if content_type == "base64":
        encoded = [base64.b64encode(value.encode() if isinstance(value, str) else value) for value in array.flat]
        array = np.array(encoded, object).reshape(array.shape)
    return Tensor(output.name, array, having(content_type))


class _Declared(Model):
    def __init__(self, model: Model, inputs: list[Any], outputs: list[Any]) -> None:
        self._model = model
        self._input_types, self._output_types = _content_types(inputs), _content_types(outputs)
        self.inputs = _specs(inputs) or model.inputs
        self.outputs = _specs(outputs) or model.outputs
        self.merge_hazard = model.merge_hazard

    def run(self, request: Request) -> Reply:
        inputs = [tensor.with_default(self._input_types.get(tensor.name, "")) for tensor in request.inputs]
        reply = self._model.run(request._replace(inputs=inputs))
        outputs = [
            output
            if request.outputs.get(output.name, {}).get("content_type")
            else encoded_as(output, self._output_types.get(output.name, ""))
            for output in reply.outputs
        ]
        return Reply(outputs, reply.parameters)


def _content_types(declared: list[Any]) -> dict[str, str]:
    return {tensor["name"]: (tensor.get("parameters") or {}).get("content_type") or "" for tensor in declared}


def _specs(declared: list[Any]) -> list[Spec]:
    return [
        Spec(str(tensor["name"]), DATATYPES.index(tensor["datatype"]), [max(-1, int(size)) for size in tensor["shape"]])
        for tensor in declared
    ]
