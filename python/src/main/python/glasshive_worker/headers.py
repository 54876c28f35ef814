"""The messages of worker.proto. No other module knows their field numbers."""

from __future__ import annotations

import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from .protobuf import Message, double, nested, number, numbers, signed_numbers, text

NO_PARAMETERS: Mapping[str, Any] = MappingProxyType({})


class Spec(NamedTuple):
    name: str
    type: int
    # A dimension of -1 may have any size.
    shape: Sequence[int]


class TensorHead(NamedTuple):
    name: str
    type: int
    shape: Sequence[int]
    parameters: Mapping[str, Any]


class LoadRequest(NamedTuple):
    replica: int
    name: str
    version: str
    file: Path
    least_bytes: int
    most_bytes: int
    parameters: dict[str, str]


class RunRequest(NamedTuple):
    run: int
    replica: int
    inputs: list[TensorHead]
    outputs: dict[str, Mapping[str, Any]]
    parameters: Mapping[str, Any]
    id: str


def load_request(data: bytearray) -> LoadRequest:
    load = Message(bytes(data))
    parameters = {entry.text(1): entry.text(2) for entry in load.messages(11)}
    return LoadRequest(
        load.number(1), load.text(2), load.text(3), Path(load.text(4)), load.number(6), load.number(7), parameters
    )


def unload_request(data: bytearray) -> int:
    return Message(bytes(data)).number(1)


def run_request(data: bytearray) -> RunRequest:
    run = Message(bytes(data))
    inputs = [TensorHead(h.text(1), h.number(2), h.numbers(3), _read_parameters(h.text(4))) for h in run.messages(3)]
    outputs = {name: _read_parameters(given) for name, given in itertools.zip_longest(run.texts(4), run.texts(7))}
    return RunRequest(run.number(1), run.number(2), inputs, outputs, _read_parameters(run.text(5)), run.text(6))


def load_reply(
    inputs: Sequence[Spec], outputs: Sequence[Spec], merge_hazard: str, size: int, warnings: Sequence[str]
) -> bytes:
    fields = [text(2, warning) for warning in warnings]
    for field, specs in ((3, inputs), (4, outputs)):
        fields += [nested(field, text(1, s.name) + number(2, s.type) + signed_numbers(4, s.shape)) for s in specs]
    if merge_hazard:
        fields.append(text(5, merge_hazard))
    return b"".join([*fields, number(7, size), number(10, True)])


def failure(error: str) -> bytes:
    """A LoadReply, or the start of a RunReply."""
    return text(1, error)


def run_failure(error: str, invalid: bool) -> bytes:
    return failure(error) + number(6, invalid)


def run_outputs(heads: Sequence[TensorHead], parameters: Mapping[str, Any]) -> bytes:
    return _parameters(7, parameters) + b"".join(
        nested(3, text(1, head.name) + number(2, head.type) + numbers(3, head.shape) + _parameters(4, head.parameters))
        for head in heads
    )


def run_times(waited_nanos: int, compute_nanos: int) -> bytes:
    """The end of a RunReply."""
    return number(4, waited_nanos) + number(5, compute_nanos)


def heartbeat(runs: Sequence[int], rss_bytes: int, cpu_nanos: int, local_queue: int, excess_bytes: int) -> bytes:
    return (
        numbers(1, runs)
        + number(2, rss_bytes)
        + number(3, cpu_nanos)
        + number(5, local_queue)
        + number(8, excess_bytes)
    )


def grown(by_replica: Mapping[int, int]) -> bytes:
    """Fields to append to a Heartbeat."""
    return b"".join(nested(10, number(1, replica) + number(2, size)) for replica, size in by_replica.items())


def observed(model: str, version: str, name: str, description: str, counts: Sequence[int], total: float) -> bytes:
    """A field to append to a Heartbeat."""
    names = text(1, model) + text(2, version) + text(3, name) + text(4, description)
    return nested(9, names + numbers(5, counts) + double(6, total))


def _read_parameters(given: str | None) -> Mapping[str, Any]:
    return json.loads(given) if given else NO_PARAMETERS


def _parameters(field: int, parameters: Mapping[str, Any]) -> bytes:
    return text(field, _JSON.encode(parameters)) if parameters else b""


# A class may put NumPy's numbers and arrays among its parameters.
_JSON = json.JSONEncoder(
    allow_nan=False, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)
