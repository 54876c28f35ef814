"""What the worker needs of every kind of model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from .headers import Spec
from .tensors import Tensor


class Model(Protocol):
    # These two only feed the metadata, and list no more than is known.
    inputs: Sequence[Spec]
    outputs: Sequence[Spec]
    # Why requests should not be merged unless the settings say so, or empty.
    merge_hazard: str

    def run(self, inputs: list[Tensor], content_type: str, outputs: list[str]) -> list[Tensor]:
        """`content_type` is the request's own, and no `outputs` means the usual ones."""
