"""What the worker needs of every kind of model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .headers import NO_PARAMETERS, Spec
from .tensors import Tensor


class Request(NamedTuple):
    inputs: list[Tensor]
    # The parameters of each requested output, by its name. None at all means the usual outputs.
    outputs: Mapping[str, Mapping[str, Any]]
    parameters: Mapping[str, Any]
    # Empty if the caller gave none, or if several requests share the run.
    id: str

    @property
    def content_type(self) -> str:
        return str(self.parameters.get("content_type") or "")


class Reply(NamedTuple):
    outputs: list[Tensor]
    parameters: Mapping[str, Any] = NO_PARAMETERS


class Model:
    # These two only feed the metadata, and list no more than is known.
    inputs: Sequence[Spec] = ()
    outputs: Sequence[Spec] = ()
    # Why requests should not be merged unless the settings say so, or empty.
    merge_hazard = "it is a Python class, whose calls may have side effects"

    def run(self, request: Request) -> Reply:
        raise NotImplementedError

    def close(self) -> None:
        """Called once, on another thread than the runs."""
