"""Turns what goes wrong into one line for the caller, and a traceback for the log."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Sequence

_LONGEST_LINE = 500
_LONGEST_NAME = 60
_MOST_NAMES = 20
# The names to install, where they differ from the names to import.
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow", "yaml": "pyyaml", "imblearn": "imbalanced-learn"}


class ModelError(Exception):
    """A failure whose message says all that the caller needs."""


class InvalidRequest(ModelError):
    """The request is at fault, and not the model."""


def describe(error: BaseException) -> str:
    if isinstance(error, ModelError):
        return one_line(str(error))
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        package = _DISTRIBUTIONS.get(error.name, error.name)
        return one_line(f"it needs the Python package {quote(package)}, which is not installed for {sys.executable}")
    if isinstance(error, SystemExit):
        return one_line(f"the model called sys.exit({error.code!r})")
    try:
        message = str(error)
    except Exception:
        message = ""
    return one_line(f"{type(error).__name__}: {message}" if message else type(error).__name__)


def log_traceback(what: str, error: BaseException) -> None:
    """Prints the stack of an exception that a model or a library raised. This package's own refusals have none."""
    cause = error.__cause__ if isinstance(error, ModelError) else error
    if cause is not None:
        lines = traceback.format_exception(type(cause), cause, cause.__traceback__)
        # A model may have replaced sys.stderr.
        print(f"{what}:\n{''.join(lines)}", end="", file=sys.__stderr__, flush=True)


def one_line(text: str) -> str:
    return _shorten(re.sub(r"_glasshive_folder_\d+\.", "", " ".join(text.split())), _LONGEST_LINE)


def quote(name: str) -> str:
    return "'" + _shorten("".join(c if c.isprintable() else "?" for c in name), _LONGEST_NAME) + "'"


def quote_all(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(map(quote, names[:_MOST_NAMES])) + (f" and {rest} more" if rest > 0 else "")


def _shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."
