"""Serves the class Model of a model.py."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .errors import InvalidRequest, ModelError, quote, quote_all
from .headers import LoadRequest
from .model import Model, Reply, Request
from .observations import Observations
from .tensors import Tensor, having, values


@dataclass(frozen=True)
class Context:
    """What a Model is told when it is made."""

    folder: Path
    _observations: Observations

    def observe(self, name: str, value: float) -> None:
        """Adds a value to the histogram of that name, which the server exports."""
        self._observations.observe(name, value)


class _Inputs(dict[str, Any]):
    """Tells an input that the request lacks from any other KeyError of the model's."""

    def __missing__(self, name: str) -> Any:
        raise _MissingInput(name)


class _MissingInput(KeyError):
    pass


class UserModel(Model):
    def __init__(self, module: ModuleType, request: LoadRequest, observations: Observations) -> None:
        model_class = getattr(module, "Model", None)
        if not isinstance(model_class, type) or not hasattr(model_class, "predict"):
            raise ModelError(f"{request.file.name} must define a class Model with a method predict(self, inputs)")
        takes_context = model_class.__init__ is not object.__init__  # type: ignore[misc]
        context = Context(request.file.parent, observations)
        self._model = model_class(context) if takes_context else model_class()
        self._content_type = request.parameters.get("content_type", "")

    def run(self, request: Request) -> Reply:
        content_type = request.content_type or self._content_type
        arrays = _Inputs((tensor.name, values(tensor, content_type)) for tensor in request.inputs)
        try:
            results = self._model.predict(arrays)
        except _MissingInput as missing:
            raise InvalidRequest(f"the request lacks the input {quote(str(missing.args[0]))}") from None
        if not isinstance(results, Mapping) or not all(isinstance(name, str) for name in results):
            raise ModelError(f"predict must return a dict of arrays by name, and returned a {type(results).__name__}")
        for name in request.outputs:
            if name not in results:
                raise InvalidRequest(f"the model has no output {quote(name)}, only {quote_all(list(results))}")
        return Reply([_output(name, results[name]) for name in request.outputs or results])


def _output(name: str, result: Any) -> Tensor:
    array = np.asarray(result)
    if array.dtype.kind in "SU" and not isinstance(result, np.ndarray):
        # NumPy's strings of a fixed width lose their final zero bytes.
        array = np.asarray(result, object)
    is_text = array.dtype.kind in "OUT" and array.size > 0 and isinstance(array.flat[0], str)
    return Tensor(name, array, having("str" if is_text else ""))
