"""Serves an MLflow folder through its pyfunc flavor, with the inputs and outputs that MLServer's runtime has."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import data_frames
from .errors import InvalidRequest, ModelError, describe
from .folder_modules import MLFLOW_CODE_PREFIX, FolderModules
from .headers import Spec
from .model import Model, Reply, Request
from .tensors import BYTES, Tensor, having, type_of, values, with_two_axes

# These flavors run no code of the user's own, apart from a pipeline's steps.
_ESTIMATOR_FLAVORS = ("mlflow.sklearn", "mlflow.xgboost", "mlflow.lightgbm", "mlflow.catboost")
_CONTENT_TYPES = {"string": "str", "binary": "base64", "datetime": "datetime"}
_NOT_PARAMS = ("content_type", "headers")


class MlflowModel(Model):
    def __init__(self, folder: Path, parameters: Mapping[str, str], modules: FolderModules) -> None:
        # MLflow 3 otherwise reports its use to its makers.
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        import mlflow.pyfunc

        flavor = mlflow.models.Model.load(str(folder)).flavors.get("python_function")
        if flavor is None:
            raise ModelError("its MLmodel file has no python_function flavor")
        self._modules = modules
        if flavor.get("code"):
            modules.search_first(folder / flavor["code"])
        before = _code_modules()
        try:
            self._model = mlflow.pyfunc.load_model(str(folder))
        except BaseException:
            _drop(_code_modules() - before)
            raise
        finally:
            # MLflow keeps the last model from code here, and each one's module for ever.
            vars(mlflow.models.model)["__mlflow_model__"] = None
        self._code_modules = _code_modules() - before
        self._is_estimator = flavor.get("loader_module") in _ESTIMATOR_FLAVORS
        if self._is_estimator:
            self.merge_hazard = ""
        self._content_type = parameters.get("content_type", "")
        self._input_types: dict[str, str] = {}
        schema = self._model.metadata.get_input_schema()
        if schema is not None:
            self._content_type = ("dict" if schema.has_input_names() else "np") if schema.is_tensor_spec() else "pd"
            self.inputs = _specs(schema, "input-")
            self._input_types = {spec.name: _content_type(each) for spec, each in zip(self.inputs, schema.inputs)}
        self.outputs = _specs(self._model.metadata.get_output_schema(), "output-")

    def run(self, request: Request) -> Reply:
        inputs = [tensor.with_default(self._input_types.get(tensor.name, "")) for tensor in request.inputs]
        argument = _argument(inputs, request.content_type or self._content_type)
        params = {name: value for name, value in request.parameters.items() if name not in _NOT_PARAMS}
        try:
            with self._modules.running():
                # Before MLflow 2.6, predict has no such argument.
                return _reply(self._model.predict(argument, **({"params": params} if params else {})))
        except Exception as error:
            if _breaks_signature(error):
                # MLflow's message starts with the whole request, and ends with the cause.
                raise InvalidRequest(str(error).rpartition("Error: ")[2]) from error
            if self._is_estimator and isinstance(error, ValueError):
                raise InvalidRequest(describe(error)) from error
            raise

    def close(self) -> None:
        _drop(self._code_modules)


def _code_modules() -> set[str]:
    return {name for name in list(sys.modules) if name.startswith(MLFLOW_CODE_PREFIX)}


def _drop(modules: set[str]) -> None:
    for name in modules:
        # MLflow also caches the predict function, which holds the module's globals.
        getattr(sys.modules.pop(name, None), "__dict__", {}).clear()


def _breaks_signature(error: Exception) -> bool:
    text = str(error)
    return type(error).__name__ == "MlflowException" and (
        text.startswith("Failed to enforce schema") or "param" in text[:100].lower()
    )


def _argument(inputs: list[Tensor], content_type: str) -> Any:
    if not inputs:
        raise InvalidRequest("the request has no inputs")
    if content_type == "dict":
        return {tensor.name: _array(tensor) for tensor in inputs}
    if content_type == "pd" or (len(inputs) > 1 and content_type not in ("np", "str")):
        import pandas

        return pandas.DataFrame(data_frames.columns_of(inputs))
    if len(inputs) > 1:
        raise InvalidRequest(f"the model takes one input, and the request has {len(inputs)}")
    return _array(inputs[0].with_default(content_type))


def _array(tensor: Tensor) -> Any:
    """Text is a list under its own content types, and an array under `np`."""
    array = values(tensor, "str")
    if array.dtype.kind != "O":
        return array
    return array.astype(str) if tensor.content_type in ("", "np") else array.ravel().tolist()


def _reply(result: Any) -> Reply:
    if hasattr(result, "columns"):
        return Reply(data_frames.outputs_of(result), having("pd"))
    if isinstance(result, Mapping):
        return Reply([_output(str(name), value) for name, value in result.items()], having("dict"))
    output = _output("output-1", result)
    return Reply([output], output.parameters)


def _output(name: str, result: Any) -> Tensor:
    if isinstance(result, (str, Mapping)):
        result = [result]
    if isinstance(result, list) and any(isinstance(row, (str, bytes, Mapping)) for row in result):
        return data_frames.column_output(name, result)
    return Tensor(name, with_two_axes(result), having("np"))


def _content_type(spec: Any) -> str:
    if hasattr(spec, "shape"):
        return "np"
    # Only a column of scalars has a type with a name.
    return _CONTENT_TYPES.get(spec.type.name, "np") if hasattr(spec.type, "name") else "pd_json"


def _specs(schema: Any, prefix: str) -> list[Spec]:
    specs = []
    for index, spec in enumerate(schema.inputs if schema is not None else ()):
        name = f"{prefix}{index}" if spec.name is None else str(spec.name)
        if hasattr(spec, "shape"):
            specs.append(Spec(name, type_of(spec.type), spec.shape))
        else:
            numeric = _content_type(spec) == "np"
            specs.append(Spec(name, type_of(np.dtype(spec.type.to_numpy())) if numeric else BYTES, [-1, 1]))
    return specs
