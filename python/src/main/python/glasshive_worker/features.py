"""Turns a request's inputs into the one argument of an estimator: a matrix, a list of texts or a data frame."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from .data_frames import columns_of, is_column
from .errors import InvalidRequest, quote, quote_all
from .tensors import Tensor, values


@dataclass
class Features:
    """What an estimator was trained on, as far as it tells."""

    count: int | None = None
    names: Sequence[str] = ()
    # Its steps may select columns by name, so a matrix must be given the names.
    needs_frame: bool = False
    # The columns that must have pandas' category dtype.
    categorical: Collection[str] = ()
    # How many columns had that dtype in training. Set only if `categorical` is a guess.
    categorical_count: int | None = None
    # Gives a category of training for a column, if the library refuses one that has no categories.
    any_category: Callable[[str], Any] | None = None
    # Why it cannot take columns, or empty.
    why_no_columns: str = ""

    @property
    def has_categories(self) -> bool:
        return bool(self.categorical or self.categorical_count)

    def argument(self, inputs: list[Tensor], content_type: str) -> Any:
        if not inputs:
            raise InvalidRequest("the request has no inputs")
        first = inputs[0]
        if content_type == "pd" or (self.names and len(inputs) > 1):
            return self._frame(inputs)
        if len(inputs) > 1:
            raise InvalidRequest(
                f"the model takes one input, and the request has {len(inputs)}; it does not know its columns' names,"
                " so it takes one input for each only in the order of training and with the content type 'pd'"
            )
        if first.name in self.names and is_column(first.array):
            return self._frame(inputs)
        array = values(first, "str")
        if array.dtype.kind == "O" and is_column(array) and self.count is None:
            return array.ravel().tolist()
        return self._matrix(first.name, array)

    def _matrix(self, name: str, array: Any) -> Any:
        if self.count == 1 and array.ndim == 1:
            array = array.reshape(-1, 1)
        if self.count is not None and (array.ndim < 2 or array.shape[1] != self.count):
            columns = f", or one input for each of {quote_all(self.names)}" if self.names else ""
            raise InvalidRequest(
                f"input {quote(name)} has the shape {list(array.shape)}, and the model takes [-1, {self.count}]{columns}"
            )
        if self.needs_frame:
            import pandas

            return pandas.DataFrame(array, columns=self.names)
        return array

    def _frame(self, inputs: list[Tensor]) -> Any:
        import pandas

        if self.why_no_columns:
            raise InvalidRequest(self.why_no_columns)
        columns = columns_of(inputs)
        if self.names and list(columns) != self.names:
            columns = self._in_order(columns)
        for name in self._categorical_among(columns):
            column = pandas.Categorical(columns[name])
            if self.any_category and column.categories.empty:
                column = pandas.Categorical([self.any_category(name), *[None] * len(column)])[1:]
            columns[name] = column
        return pandas.DataFrame(columns)

    def _categorical_among(self, columns: dict[str, Any]) -> Collection[str]:
        if self.categorical_count is None:
            return self.categorical
        # A column of text can only have been categories.
        texts = {name for name, column in columns.items() if _has_text(column)}
        for names in (texts, texts.union(self.categorical)):
            if len(names) == self.categorical_count:
                return names
        raise InvalidRequest(
            "the model does not tell which of its columns of numbers were pandas' categories,"
            " so it takes only a matrix with their codes"
        )

    def _in_order(self, columns: dict[str, Any]) -> dict[str, Any]:
        known = set(self.names)
        for name in [name for name in columns if name not in known]:
            # LightGBM keeps its columns' names with underscores for spaces.
            stored = name.replace(" ", "_")
            if stored in known and stored not in columns:
                columns[stored] = columns.pop(name)
        missing = [name for name in self.names if name not in columns]
        unknown = [name for name in columns if name not in known]
        problems = [f"the request lacks the {_columns(missing)}"] if missing else []
        problems += [f"the model has no {_columns(unknown)}"] if unknown else []
        if problems:
            raise InvalidRequest(", and ".join(problems))
        return {name: columns[name] for name in self.names}


def _has_text(column: Any) -> bool:
    return isinstance(column, list) and any(isinstance(value, str) for value in column)


def _columns(names: Sequence[str]) -> str:
    return ("column " if len(names) == 1 else "columns ") + quote_all(names)
