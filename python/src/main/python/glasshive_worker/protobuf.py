"""As much of protobuf's wire format as the headers need, so that a model's environment needs no such package."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_ONE_BYTE = [bytes([value]) for value in range(128)]


class Message:
    """A message that has been read. Fields are asked for by number, and an absent one has its default."""

    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[Any]] = {}
        at = 0
        while at < len(data):
            tag, at = _read_varint(data, at)
            kind = tag & 7
            value: int | bytes
            if kind == _VARINT:
                value, at = _read_varint(data, at)
            else:
                length, at = _read_varint(data, at) if kind == _DELIMITED else ({_FIXED64: 8, _FIXED32: 4}[kind], at)
                value = data[at : at + length]
                at += length
            self._fields.setdefault(tag >> 3, []).append(value)

    def number(self, field: int) -> int:
        return int(self._fields.get(field, (0,))[-1])

    def numbers(self, field: int) -> list[int]:
        """Reads a packed field."""
        found = []
        for packed in self._fields.get(field, ()):
            at = 0
            while at < len(packed):
                value, at = _read_varint(packed, at)
                found.append(value)
        return found

    def text(self, field: int) -> str:
        return str(self._fields.get(field, (b"",))[-1], "utf-8")

    def texts(self, field: int) -> list[str]:
        return [value.decode() for value in self._fields.get(field, ())]

    def messages(self, field: int) -> list[Message]:
        return [Message(value) for value in self._fields.get(field, ())]


def number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def numbers(field: int, values: Iterable[int]) -> bytes:
    return nested(field, b"".join(map(_varint, values)))


def signed_numbers(field: int, values: Iterable[int]) -> bytes:
    """Writes a repeated sint64."""
    return numbers(field, ((value << 1) ^ (value >> 63) for value in values))


def double(field: int, value: float) -> bytes:
    return _varint(field << 3 | _FIXED64) + struct.pack("<d", value)


def text(field: int, value: str) -> bytes:
    return nested(field, value.encode(errors="backslashreplace"))


def nested(field: int, data: bytes) -> bytes:
    return _varint(field << 3 | _DELIMITED) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    if 0 <= value < 128:
        return _ONE_BYTE[value]
    value &= (1 << 64) - 1
    written = bytearray()
    while value >= 128:
        written.append(value & 127 | 128)
        value >>= 7
    written.append(value)
    return bytes(written)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = data[at]
    if value < 128:
        return value, at + 1
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return (value - (1 << 64) if value >> 63 else value), at
        shift += 7
