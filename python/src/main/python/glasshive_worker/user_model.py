"""Serves the class Model of a model.py."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .errors import InvalidRequest, ModelError, quote, quote_all
from .headers import LoadRequest, Spec
from .observations import Observations
from .tensors import Tensor, values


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


class UserModel:
    def __init__(self, module: ModuleType, request: LoadRequest, observations: Observations) -> None:
        model_class = getattr(module, "Model", None)
        if not isinstance(model_class, type) or not hasattr(model_class, "predict"):
            raise ModelError(f"{request.file.name} must define a class Model with a method predict(self, inputs)")
        takes_context = model_class.__init__ is not object.__init__  # type: ignore[misc]
        context = Context(request.file.parent, observations)
        self._model = model_class(context) if takes_context else model_class()
        self._content_type = request.parameters.get("content_type", "")
        self.inputs: Sequence[Spec] = ()
        self.outputs: Sequence[Spec] = ()
        self.merge_hazard = "it is a Python class, whose calls may have side effects"

    def run(self, inputs: list[Tensor], content_type: str, outputs: list[str]) -> list[Tensor]:
        arrays = _Inputs((tensor.name, values(tensor, content_type or self._content_type)) for tensor in inputs)
        try:
            results = self._model.predict(arrays)
        except _MissingInput as missing:
            raise InvalidRequest(f"the request lacks the input {quote(str(missing.args[0]))}") from None
        if not isinstance(results, Mapping) or not all(isinstance(name, str) for name in results):
            raise ModelError(f"predict must return a dict of arrays by name, and returned a {type(results).__name__}")
        for name in outputs:
            if name not in results:
                raise InvalidRequest(f"the model has no output {quote(name)}, only {quote_all(list(results))}")
        return [_output(name, results[name]) for name in outputs or results]


def _output(name: str, result: Any) -> Tensor:
    array = np.asarray(result)
    if array.dtype.kind in "SU" and not isinstance(result, np.ndarray):
        # NumPy's strings of a fixed width lose their final zero bytes.
        array = np.asarray(result, object)
    is_text = array.dtype.kind in "OUT" and array.size > 0 and isinstance(array.flat[0], str)
    return Tensor(name, array, "str" if is_text else "")
