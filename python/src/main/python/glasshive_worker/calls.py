"""Calls that wait for their turn, and may be cancelled meanwhile."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Sequence

from . import frames
from .errors import describe
from .frames import Connection, Frame


class Call:
    def __init__(self, connection: Connection, request: Frame) -> None:
        self.connection = connection
        self.request = request
        self.arrival_nanos = time.monotonic_ns()
        self.cancel_reason: int | None = None

    def reply(self, parts: Sequence[bytes]) -> None:
        self.connection.send(frames.REPLY, 0, self.request.call_id, parts)

    def fail(self, reason: int, message: str) -> None:
        self.connection.send(frames.ERROR, reason, self.request.call_id, [message.encode(errors="replace")])


class CallQueue:
    """Handles calls one at a time, in order, and answers each exactly once. Thread-safe."""

    def __init__(
        self, handle: Callable[[Call], Sequence[bytes]], undo: Callable[[Call], object] = lambda call: None
    ) -> None:
        """`undo` is given a call that was handled, but whose caller had cancelled it by then."""
        self._handle = handle
        self._undo = undo
        self._lock = threading.Lock()
        self._waiting: dict[tuple[Connection, int], Call] = {}
        self._order: queue.SimpleQueue[tuple[Connection, int]] = queue.SimpleQueue()
        self._begun: dict[tuple[Connection, int], Call] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, call: Call) -> None:
        key = (call.connection, call.request.call_id)
        with self._lock:
            self._waiting[key] = call
        self._order.put(key)

    def start_beside(self, call: Call) -> None:
        """Handles a call at once, on a thread of its own. The caller limits how many there are."""
        key = (call.connection, call.request.call_id)
        with self._lock:
            self._waiting[key] = call
        try:
            frames.start_thread(self._serve, key)
        except RuntimeError:
            # There is no memory for the thread's stack.
            self._order.put(key)

    def cancel(self, connection: Connection, frame: Frame) -> None:
        """Takes a CANCEL or a RECALL. Python cannot be interrupted, so a call that has begun goes on to its end."""
        with self._lock:
            waiting = self._waiting.pop((connection, frame.call_id), None)
            begun = self._begun.get((connection, frame.call_id))
            if frame.type == frames.CANCEL and begun:
                begun.cancel_reason = frame.code
        if waiting:
            waiting.fail(frame.code if frame.type == frames.CANCEL else frames.CANCELLED, "the call was not started")

    def serve(self, after: Callable[[], object] = lambda: None) -> None:
        """`after` is called when a call has been answered, and nothing here refers to its data any more."""
        while True:
            self._serve(self._order.get())
            after()

    def _serve(self, key: tuple[Connection, int]) -> None:
        with self._lock:
            call = self._waiting.pop(key, None)
            if call is None:
                return
            self._begun[key] = call
        try:
            if time.monotonic_ns() - call.arrival_nanos >= call.request.timeout_nanos:
                call.fail(frames.TIMEOUT, "the deadline passed before a slot was free")
                return
            parts = self._handle(call)
            if call.cancel_reason is None:
                call.reply(parts)
            else:
                self._undo(call)
                call.fail(call.cancel_reason, "the caller no longer waits")
        except Exception as error:
            call.fail(frames.FAILED, describe(error))
        finally:
            with self._lock:
                del self._begun[key]
