"""Converts between our requests and replies and those of the mlserver package."""

from __future__ import annotations

import json
import math
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .errors import ModelError, quote
from .headers import Spec
from .model import Reply, Request
from .tensors import BYTES, DATATYPES, DTYPES, JSON_FORM, Tensor, objects, values


def payload_of(request: Request) -> Any:
    from mlserver.types import InferenceRequest

    outputs = [{"name": name, "parameters": dict(given) or None} for name, given in request.outputs.items()]
    return InferenceRequest(
        id=request.id or str(uuid.uuid4()),
        # MLServer always gives a class parameters, since it puts the HTTP headers among them.
        parameters={"headers": {}, **request.parameters},
        inputs=[_input(tensor) for tensor in request.inputs],
        outputs=outputs or None,
    )


def reply_of(response: Any) -> Reply:
    if not hasattr(response, "outputs"):
        raise ModelError(f"predict must return an InferenceResponse, and returned a {type(response).__name__}")
    return Reply([_output(output) for output in response.outputs], _parameters(response))


def specs_of(tensors: Any) -> list[Spec]:
    return [
        Spec(tensor.name, _type(tensor), [max(-1, size) for size in _root(tensor.shape)]) for tensor in tensors or ()
    ]


def _input(tensor: Tensor) -> dict[str, Any]:
    """A class that uses no codec sees the data as it came: from JSON with text as str, and perhaps nested."""
    parameters = dict(tensor.parameters)
    form = parameters.pop(JSON_FORM, None)
    array = values(Tensor(tensor.name, tensor.array), "str") if form else tensor.array
    return {
        "name": tensor.name,
        "shape": list(array.shape),
        "datatype": DATATYPES[tensor.type],
        "parameters": parameters or None,
        "data": (array if form == "nested" else array.ravel()).tolist(),
    }


def _output(output: Any) -> Tensor:
    number = _type(output)
    data = _root(output.data)
    if number == BYTES:
        # Over REST, MLServer sends any value as it is. A tensor's element can only be its JSON text.
        array = objects([each if isinstance(each, (str, bytes)) else json.dumps(each) for each in _leaves(data)])
    else:
        array = _numbers(output.name, data, number)
    shape = list(_root(output.shape))
    # MLServer never compares the two, so classes give -1, or the length of a text, and are served.
    fits = min(shape, default=0) >= 0 and math.prod(shape) == array.size
    return Tensor(output.name, array.reshape(shape) if fits else array, _parameters(output))


def _numbers(name: str, data: Any, number: int) -> Any:
    dtype = DTYPES[number]
    try:
        array = np.array(data, dtype, ndmin=1)
        # NumPy cuts off a fraction without a word.
        if dtype.kind == "f" or np.array_equal(array, np.array(data, ndmin=1)):
            return array
    except (TypeError, ValueError, OverflowError):
        pass
    raise ModelError(f"output {quote(name)} has the datatype {DATATYPES[number]}, and holds values that are not")


def _leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, (list, tuple, np.ndarray)):
        for each in data:
            yield from _leaves(each)
    else:
        yield data


def _type(tensor: Any) -> int:
    return DATATYPES.index(getattr(tensor.datatype, "value", tensor.datatype))


def _root(value: Any) -> Any:
    """Unwraps a root model of pydantic 2 or 1."""
    return getattr(value, "root", getattr(value, "__root__", value))


def _parameters(message: Any) -> Mapping[str, Any]:
    given = dict(message.parameters or ())
    return {name: value for name, value in given.items() if value is not None and name[:1] != "_" and name != "headers"}
