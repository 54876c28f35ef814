"""The RPC frames of dev.glasshive.rpc.Frame, at the serving end of a Unix socket."""

from __future__ import annotations

import contextlib
import io
import os
import socket
import struct
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

HELLO, REQUEST, CANCEL, REPLY, ERROR, RECALL = range(6)
FAILED, TIMEOUT, CANCELLED, OVERLOADED, TOO_LARGE, DISCONNECTED = range(6)
MAX_PARTS = 65_536

_MARKER = ord("G")
_PREFIX = struct.Struct(">BBBxIqq")
_JOINED_BYTES = 64 << 10


class Frame(NamedTuple):
    type: int
    # A request's method, or the reason of an error or a cancellation.
    code: int
    call_id: int
    timeout_nanos: int
    parts: list[bytearray]


class Connection:
    """One thread reads it, and any may write."""

    def __init__(self, peer: socket.socket) -> None:
        self._socket = peer
        self._input = io.BufferedReader(socket.SocketIO(peer, "rb"), _JOINED_BYTES)
        self._writing = threading.Lock()
        # The sum of the buffers that have been made for reading.
        self.received_bytes = 0

    def read(self) -> Frame:
        """Raises EOFError when the peer has closed the connection."""
        marker, kind, code, count, call_id, timeout = _PREFIX.unpack(self._read(_PREFIX.size))
        if marker != _MARKER or kind > RECALL or count > MAX_PARTS:
            raise ConnectionError("these bytes are no frame")
        lengths = struct.unpack(f">{count}I", self._read(4 * count))
        return Frame(kind, code, call_id, timeout, [self._read(length) for length in lengths])

    def send(self, kind: int, code: int, call_id: int, parts: Sequence[bytes], timeout_nanos: int = 0) -> None:
        """Drops the frame if the peer has gone, which the reading thread finds out too."""
        lengths = [len(part) for part in parts]
        prefix = _PREFIX.pack(_MARKER, kind, code, len(parts), call_id, timeout_nanos)
        pieces = [prefix, struct.pack(f">{len(parts)}I", *lengths), *parts]
        with self._writing, contextlib.suppress(OSError):
            for piece in [b"".join(pieces)] if sum(lengths) <= _JOINED_BYTES else pieces:
                self._socket.sendall(piece)

    def close(self) -> None:
        with self._writing:
            self._input.close()
            self._socket.close()

    def _read(self, length: int) -> bytearray:
        # Each part has a buffer of its own, so that an array over it is aligned and writable.
        data = bytearray(length)
        self.received_bytes += length
        if self._input.readinto(data) != length:
            raise EOFError
        return data


def listen(path: Path, take: Callable[[Connection, Frame], None]) -> None:
    """Accepts connections from now on, and passes on each frame on its connection's thread."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen(socket.SOMAXCONN)

    def accept() -> None:
        while True:
            start_thread(_read_frames, Connection(listener.accept()[0]), take)

    start_thread(accept)


def start_thread(task: Callable[..., None], *arguments: object) -> None:
    """Starts a thread that the worker cannot do without: if it fails, the process ends and is replaced."""

    def run() -> None:
        try:
            task(*arguments)
        except BaseException as error:
            print(f"the worker has failed: {error!r}", flush=True)
            os._exit(1)

    threading.Thread(target=run, daemon=True).start()


def _read_frames(connection: Connection, take: Callable[[Connection, Frame], None]) -> None:
    with contextlib.closing(connection), contextlib.suppress(EOFError, ConnectionError):
        while True:
            take(connection, connection.read())
