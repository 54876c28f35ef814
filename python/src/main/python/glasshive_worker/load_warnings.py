"""Collects the warnings of a load, which belong in the model's report."""

from __future__ import annotations

import contextlib
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from .errors import one_line

_MOST_WARNINGS = 16
_SKLEARN = r"Trying to unpickle estimator \w+ from version (\S+) when using version"
_XGBOOST = r"(?s).*If you are loading a serialized model"


def sklearn_note(saved_version: str) -> str:
    installed = sys.modules["sklearn"].__version__
    return f"it was saved with scikit-learn {saved_version}, and this environment has {installed}"


class LoadWarnings:
    """Holds those of the latest load. warnings.catch_warnings would also take those of runs on another thread."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.version_note = ""
        self._loading_thread: int | None = None
        self._print = warnings.showwarning
        warnings.showwarning = self._show
        # Python shows a warning once, but each model must be told.
        warnings.filterwarnings("always", _SKLEARN)
        warnings.filterwarnings("always", _XGBOOST)
        # A matrix has its columns in the order of training, and names add nothing to that.
        warnings.filterwarnings("ignore", "X does not have valid feature names|X has feature names, but")

    @contextlib.contextmanager
    def collect(self) -> Iterator[None]:
        self.lines, self.version_note = [], ""
        self._loading_thread = threading.get_ident()
        try:
            yield
        finally:
            self._loading_thread = None

    def _show(self, message: Warning | str, category: type[Warning], *place: Any, **named: Any) -> None:
        if threading.get_ident() != self._loading_thread:
            self._print(message, category, *place, **named)
            return
        line = one_line(f"{category.__name__}: {message}")
        if saved := re.match(_SKLEARN, str(message)):
            line = self.version_note = sklearn_note(saved[1])
        elif re.match(_XGBOOST, str(message)):
            installed = sys.modules["xgboost"].__version__
            line = self.version_note = f"it was saved with another XGBoost than this environment's {installed}"
        if line not in self.lines and len(self.lines) < _MOST_WARNINGS:
            self.lines.append(line)
