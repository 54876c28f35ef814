"""Converts between tensors and pandas' data frames, which travel as one tensor for each column."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from .errors import InvalidRequest, quote
from .tensors import Tensor, having, objects, values, with_two_axes


def is_column(array: Any) -> bool:
    return bool(array.ndim <= 1 or array.shape[1:] == (1,))


def columns_of(inputs: Sequence[Tensor]) -> dict[str, Any]:
    """Returns what pandas.DataFrame takes."""
    rows = inputs[0].array.size
    columns = {}
    for tensor in inputs:
        if not is_column(tensor.array):
            raise InvalidRequest(
                f"column {quote(tensor.name)} has the shape {list(tensor.array.shape)}, and must have [N] or [N, 1]"
            )
        if tensor.array.size != rows:
            raise InvalidRequest(
                f"column {quote(tensor.name)} has {tensor.array.size} rows, and {quote(inputs[0].name)} has {rows}"
            )
        column = values(tensor, "str").ravel()
        columns[tensor.name] = _inferable(column.tolist()) if column.dtype.kind == "O" else column
    return columns


def _inferable(column: list[Any]) -> Any:
    """From a list, pandas infers its own dtypes for text and for times. Since pandas 3 a missing text then becomes NaN,
    but only beside a text that is there, and a row's answer must not depend on the other rows."""
    if not column or any(_plain(value) is not None for value in column):
        return column
    import pandas

    return pandas.Series(["", *column]).iloc[1:].reset_index(drop=True)


def outputs_of(frame: Any) -> list[Tensor]:
    return [column_output(str(name), series) for name, series in frame.items()]


def column_output(name: str, column: Any) -> Tensor:
    """A column that holds anything but numbers, text or times is sent as one JSON text for each row."""
    array = objects(column) if isinstance(column, list) else np.asarray(column)
    if array.dtype.kind in "biuf":
        return Tensor(name, with_two_axes(array))
    if array.dtype.kind == "M" or all(isinstance(value, date) for value in array):
        return Tensor(name, with_two_axes(array), having("datetime"))
    if all(isinstance(value, (str, bytes)) for value in array):
        return Tensor(name, with_two_axes(array), having("str"))
    texts = [json.dumps(_plain(value), ensure_ascii=False, separators=(",", ":"), default=_listed) for value in array]
    return Tensor(name, with_two_axes(objects(texts)), having("pd_json"))


def _plain(value: Any) -> Any:
    """pandas marks a missing text with NaN or NA, which JSON does not have."""
    missing = type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    return None if missing else value


def _listed(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    raise TypeError(f"an output holds a {type(value).__name__}, which cannot be sent as JSON")
