"""Serves an object with scikit-learn's methods, with the outputs that MLServer's runtimes give."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import data_frames
from .declared import encoded_as
from .errors import InvalidRequest, ModelError, describe, quote, quote_all
from .headers import Spec
from .libraries import METHODS, features_of, library_of, methods_of
from .model import Model, Reply, Request
from .tensors import BYTES, FP32, FP64, Tensor, having, type_of, with_two_axes


class Estimator(Model):
    def __init__(self, estimator: Any, parameters: Mapping[str, str]) -> None:
        self._methods = methods_of(estimator)
        if not self._methods:
            raise ModelError(
                f"the file holds a {type(estimator).__name__}, which has none of the methods {quote_all(METHODS)}"
            )
        self._usual = parameters.get("predict_fn") or next(iter(self._methods))
        if self._usual not in self._methods:
            if not callable(getattr(estimator, self._usual, None)):
                raise ModelError(
                    f"predict_fn is {quote(self._usual)}, which a {type(estimator).__name__} does not have"
                )
            self._methods[self._usual] = getattr(estimator, self._usual)
        self._features = features_of(estimator)
        self._content_type = parameters.get("content_type", "")
        self.merge_hazard = ""
        self.inputs = self._describe_inputs(estimator)
        self.outputs = self._describe_outputs(estimator)

    def run(self, request: Request) -> Reply:
        outputs = request.outputs
        for name in outputs:
            if name not in self._methods:
                raise InvalidRequest(f"the model has no output {quote(name)}, only {quote_all(list(self._methods))}")
        argument = self._features.argument(request.inputs, request.content_type or self._content_type)
        tensors = []
        for name in outputs or [self._usual]:
            try:
                # A step may change its argument in place, as a scaler with copy=False does.
                result = self._methods[name](argument.copy() if len(outputs) > 1 else argument)
            except ValueError as error:
                # This is how the libraries refuse data, such as a NaN or an unknown category.
                raise InvalidRequest(describe(error)) from error
            if not hasattr(result, "columns"):
                output = Tensor(name, with_two_axes(result), having("np"))
                tensors.append(encoded_as(output, outputs.get(name, {}).get("content_type", "")))
            elif len(outputs) > 1:
                raise InvalidRequest(f"output {quote(name)} is a data frame, so it must be requested alone")
            else:
                tensors += data_frames.outputs_of(result)
        return Reply(tensors)

    def _describe_inputs(self, estimator: Any) -> list[Spec]:
        if self._features.count is not None and not self._features.needs_frame:
            return [Spec("input", FP64, [-1, self._features.count])]
        first_step = estimator.steps[0][1] if hasattr(estimator, "steps") else estimator
        return [Spec("input", BYTES, [-1])] if hasattr(first_step, "build_analyzer") else []

    def _describe_outputs(self, estimator: Any) -> list[Spec]:
        real = FP32 if library_of(estimator) == "xgboost" else FP64
        classes = getattr(estimator, "classes_", None)
        if not isinstance(classes, np.ndarray) or not classes.size:
            return [Spec(name, real, [-1, -1]) for name in self._methods]
        known = {"predict": (type_of(classes.dtype), [-1, 1]), "predict_proba": (real, [-1, len(classes)])}
        return [Spec(name, *known.get(name, (real, [-1, -1]))) for name in self._methods]
