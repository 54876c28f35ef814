"""Converts between the tensors of the link and NumPy's arrays."""

from __future__ import annotations

import base64
import binascii
import json
import math
import struct
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np

from .errors import InvalidRequest, ModelError, quote
from .frames import MAX_PARTS
from .headers import NO_PARAMETERS, TensorHead

# A type's number on the wire is its index, as in dev.glasshive.worker.link.Wire.
DTYPES = [np.dtype(code) for code in "? u1 <u2 <u4 <u8 i1 <i2 <i4 <i8 <f2 <u2 <f4 <f8 O".split()]
DATATYPES = "BOOL UINT8 UINT16 UINT32 UINT64 INT8 INT16 INT32 INT64 FP16 BF16 FP32 FP64 BYTES".split()
BF16, FP32, FP64, BYTES = 10, 11, 12, 13
_NUMBERS = {(dtype.kind, dtype.itemsize): number for number, dtype in enumerate(DTYPES) if number != BF16}
_LENGTH = struct.Struct("<I")
# The server adds this parameter to an input whose JSON was "nested", or was "flat" and holds text.
JSON_FORM = "glasshive_json"


class Tensor(NamedTuple):
    name: str
    # An array, which holds BYTES as objects. An output may also be one of SciPy's sparse matrices.
    array: Any
    parameters: Mapping[str, Any] = NO_PARAMETERS

    @property
    def type(self) -> int:
        return type_of(self.array.dtype)

    @property
    def content_type(self) -> str:
        return str(self.parameters.get("content_type") or "")

    def with_default(self, content_type: str) -> Tensor:
        """The tensor with this content type, unless it has one."""
        if self.content_type or not content_type:
            return self
        return self._replace(parameters={**self.parameters, "content_type": content_type})


def having(content_type: str) -> Mapping[str, Any]:
    return {"content_type": content_type} if content_type else NO_PARAMETERS


def with_two_axes(result: Any) -> Any:
    """MLServer sends N values as [N, 1]."""
    array = result if hasattr(result, "toarray") else np.asarray(result)
    return array if array.ndim > 1 else array.reshape(-1, 1)


def type_of(dtype: Any) -> int:
    return _NUMBERS.get((dtype.kind, dtype.itemsize), BYTES)


def decode(head: TensorHead, data: bytearray) -> Tensor:
    if head.type == BYTES:
        array = objects(_split(bytes(data)))
    else:
        array = np.frombuffer(data, DTYPES[head.type])
        if head.type == BF16:
            array = (array.astype(np.uint32) << 16).view(np.float32)
    return Tensor(head.name, array.reshape(head.shape), head.parameters)


def values(tensor: Tensor, default_content_type: str) -> Any:
    """Returns an input's array, with its BYTES elements read as its content type says."""
    if tensor.array.dtype.kind != "O":
        return tensor.array
    content_type = tensor.content_type if tensor.content_type in _READERS else default_content_type
    if content_type not in _READERS:
        return tensor.array
    read, expected = _READERS[content_type]
    try:
        return objects([read(element) for element in tensor.array.flat]).reshape(tensor.array.shape)
    except ValueError:
        raise InvalidRequest(f"input {quote(tensor.name)} has a value that is not {expected}") from None


def encode(outputs: Sequence[Tensor], max_bytes: int) -> tuple[list[TensorHead], list[bytes]]:
    if len(outputs) >= MAX_PARTS:
        raise ModelError(f"it gave {len(outputs)} outputs, and the limit is {MAX_PARTS - 1}")
    heads, parts = [], []
    room = max_bytes
    for name, array, parameters in outputs:
        numeric = array.dtype.kind in "biuf"
        # This comes before any copy, since a sparse matrix or a broadcast array may be far larger than its memory.
        _check_room(math.prod(array.shape) * (array.dtype.itemsize if numeric else _LENGTH.size), room, max_bytes)
        if not isinstance(array, np.ndarray):
            array = array.toarray()
        if array.dtype.kind == "O" and array.size and all(isinstance(e, (int, float, np.number)) for e in array.flat):
            array = np.array(array.tolist())
        number = type_of(array.dtype)
        data = _join(name, array) if number == BYTES else array.astype(DTYPES[number], copy=False).tobytes()
        _check_room(len(data), room, max_bytes)
        room -= len(data)
        heads.append(TensorHead(name, number, array.shape, parameters))
        parts.append(data)
    return heads, parts


def _check_room(size: int, room: int, max_bytes: int) -> None:
    if size > room:
        raise ModelError(f"its outputs take more than the limit of {max_bytes} bytes (--max-buffered)")


def objects(elements: Sequence[object]) -> Any:
    """An array of one axis, even if the elements are lists."""
    array = np.empty(len(elements), object)
    for index, element in enumerate(elements):
        array[index] = element
    return array


def _split(data: bytes) -> list[bytes]:
    elements = []
    at = 0
    while at < len(data):
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(data, at)[0]
        elements.append(data[start:at])
    return elements


def _join(name: str, array: Any) -> bytes:
    pieces = []
    for element in np.datetime_as_string(array).flat if array.dtype.kind == "M" else array.flat:
        if isinstance(element, date):
            element = element.isoformat()
        if isinstance(element, str):
            element = element.encode()
        if not isinstance(element, bytes):
            raise ModelError(
                f"output {quote(name)} holds a {type(element).__name__}, and must hold only numbers, or only text or bytes"
            )
        pieces += [_LENGTH.pack(len(element)), element]
    return b"".join(pieces)


def _read_base64(element: bytes) -> bytes:
    try:
        return base64.b64decode(element, validate=True)
    except binascii.Error:
        # MLServer's gRPC clients send the bytes themselves under this content type.
        return element


def _read_datetime(element: bytes) -> datetime:
    # Python reads a final Z only since 3.11.
    return datetime.fromisoformat(element.decode().replace("Z", "+00:00"))


_READERS: dict[str, tuple[Any, str]] = {
    "str": (bytes.decode, "UTF-8 text"),
    "base64": (_read_base64, "base64"),
    "pd_json": (json.loads, "JSON"),
    "datetime": (_read_datetime, "a date and time in ISO 8601"),
}
