"""Serves a subclass of mlserver.MLModel, on the mlserver package of the model's environment."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import importlib
import inspect
import json
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import mlserver_messages
from .errors import InvalidRequest, ModelError, quote
from .folder_modules import FolderModules
from .headers import LoadRequest
from .model import Model, Reply, Request
from .observations import Observations

_observations: contextvars.ContextVar[Observations] = contextvars.ContextVar("observations")


class MlServerModel(Model):
    """Each has an event loop of its own, so that what `load` binds to a loop works in `predict`, and a slow `load`
    holds up no other model. The loop runs only during a call."""

    def __init__(self, request: LoadRequest, modules: FolderModules, observations: Observations) -> None:
        _prepare_package()
        self._observations = observations
        self._settings = _read_settings(request)
        self._lock = threading.Lock()
        self._loop = asyncio.new_event_loop()
        try:
            # The module and the constructor may register metrics, and ask for the loop.
            self._model = self._call(lambda: _find_class(self._settings.implementation_, modules)(self._settings))
            self._model.ready = self._call(self._model.load) is not False
            if not self._model.ready:
                raise ModelError("its load() returned False")
            metadata = self._call(self._model.metadata)
        except BaseException:
            self._close_loop()
            raise
        self.inputs = mlserver_messages.specs_of(metadata.inputs)
        self.outputs = mlserver_messages.specs_of(metadata.outputs)

    def run(self, request: Request) -> Reply:
        from mlserver.errors import MLServerError

        payload = mlserver_messages.payload_of(request)
        try:
            response = self._call(lambda: self._model.predict(payload))
        except MLServerError as error:
            # A class raises these to refuse a request, and MLServer answers with their status.
            if getattr(error, "status_code", 400) < 500:
                raise InvalidRequest(str(error)) from error
            raise
        return mlserver_messages.reply_of(response)

    def close(self) -> None:
        try:
            self._call(getattr(self._model, "unload", bool))
        finally:
            self._close_loop()

    def _call(self, function: Callable[[], Any]) -> Any:
        async def call() -> Any:
            result = function()
            return await result if inspect.isawaitable(result) else result

        with self._lock, self._context():
            return self._loop.run_until_complete(call())

    @contextlib.contextmanager
    def _context(self) -> Iterator[None]:
        from mlserver.context import model_context

        token = _observations.set(self._observations)
        try:
            with model_context(self._settings):
                yield
        finally:
            _observations.reset(token)

    def _close_loop(self) -> None:
        with self._lock:
            tasks = asyncio.all_tasks(self._loop)
            for task in tasks:
                task.cancel()
            if tasks:
                self._loop.run_until_complete(asyncio.wait(tasks, timeout=1))
            self._loop.close()


def _read_settings(request: LoadRequest) -> Any:
    """Fills in the defaults that MLServer's repository does."""
    from mlserver.settings import ModelSettings

    # Given bytes, json finds the encoding itself, and skips a byte-order mark.
    given = json.loads(request.file.read_bytes())
    parameters = given.get("parameters") or {}
    parameters["uri"] = parameters.get("uri") or str(request.file.parent)
    if parameters.get("version") is not None:
        parameters["version"] = str(parameters["version"])
    settings = ModelSettings(**{**given, "name": request.name, "parameters": parameters})
    settings._source = str(request.file)
    return settings


def _find_class(implementation: str, modules: FolderModules) -> Any:
    name, _, class_name = implementation.rpartition(".")
    if not name:
        raise ModelError(f"its implementation is {quote(implementation)}, and must have the form module.Class")
    module = modules.load(name) if modules.holds(name) else importlib.import_module(name)
    found = getattr(module, class_name, None)
    if not isinstance(found, type) or not hasattr(found, "predict"):
        raise ModelError(f"the module {quote(name)} has no class {quote(class_name)} that extends mlserver.MLModel")
    return found


@functools.cache
def _prepare_package() -> None:
    """Sends the package's log to ours, and its metrics to the model that is being called."""
    import mlserver.logging
    import mlserver.metrics

    mlserver.logging.configure_logger()
    # The content type pd is known only once its codec has been imported, which needs pandas.
    with contextlib.suppress(ImportError):
        importlib.import_module("mlserver.codecs.pandas")
    for module in (mlserver, mlserver.metrics, mlserver.metrics.context):
        vars(module).update(register=_register, log=_log)


class _Histogram:
    """What mlserver.register returns. The labels are those of the model that is being called, or on a thread of the
    model's own, of the model that registered it."""

    def __init__(self, name: str, owner: Observations | None) -> None:
        self._name = name
        self._owner = owner

    def labels(self, *values: object, **named: object) -> _Histogram:
        return self

    def observe(self, amount: float, exemplar: object = None) -> None:
        if observations := _observations.get(self._owner):
            observations.observe(self._name, amount)


def _register(name: str, description: str) -> _Histogram:
    if observations := _observations.get(None):
        observations.register(name, description)
    return _Histogram(name, observations)


def _log(**metrics: float) -> None:
    from mlserver.metrics.errors import InvalidModelContext

    observations = _observations.get(None)
    if observations is None:
        raise InvalidModelContext()
    for name, value in metrics.items():
        observations.observe(name, value)
