"""Finds the models whose runs keep memory.

The resident set cannot tell them: a run that leaks reuses the pages that another has freed, which then needs new ones.
So runs are compared by the bytes that are allocated before and after them. Counting those walks the heap's free lists,
so it is done only for a model's first runs, for a model that has kept memory, and while the process grows.
"""

from __future__ import annotations

import contextlib
import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .calls import Call
from .frames import Connection

_FIRST_RUNS = 16
# Less than this is not reported, and is no reason to go on measuring a model.
_LEAST_BYTES = 1 << 20
# When the process has grown by this much, every run is measured for this long.
_GROWTH_BYTES = 4 << 20
_WATCH_SECONDS = 60
# Python keeps small objects in arenas of its own, and only tells their number.
_SMALL_OBJECT_BYTES = 64


class _Mallinfo2(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_size_t)
        for name in "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()
    ]


# Only glibc 2.33 and later has it. PyDLL keeps the GIL during the call, so no request is read meanwhile.
_MALLINFO2 = getattr(ctypes.PyDLL(None), "mallinfo2", None)
if _MALLINFO2:
    _MALLINFO2.restype = _Mallinfo2


@dataclass
class _Account:
    runs: int = 0
    kept_bytes: int = 0


class _Start(NamedTuple):
    account: _Account
    connection: Connection
    allocated_bytes: int
    suspensions: int
    modules: int


class RunMemory:
    """One thread calls begin and end. Any thread may call the rest."""

    def __init__(self, resident_bytes: Callable[[], int]) -> None:
        self._resident_bytes = resident_bytes
        self._lock = threading.Lock()
        self._accounts: dict[int, _Account] = {}
        self._start: _Start | None = None
        self._suspended = 0
        self._suspensions = 0
        self._lowest = sys.maxsize
        self._watching = False
        self._watch_until = 0.0

    def begin(self, replica: int, call: Call) -> None:
        account = self._accounts.get(replica) or self._accounts.setdefault(replica, _Account())
        account.runs += 1
        if self._watching or account.runs <= _FIRST_RUNS or account.kept_bytes >= _LEAST_BYTES:
            suspensions = self._suspensions
            if not self._suspended:
                # The request is freed after the run, unless the model keeps it.
                allocated = self._allocated_less_received(call.connection) - sum(map(len, call.request.parts))
                self._start = _Start(account, call.connection, allocated, suspensions, len(sys.modules))

    def end(self) -> None:
        """Call this once the request and the reply have been freed."""
        start = self._start
        if start:
            self._start = None
            change = self._allocated_less_received(start.connection) - start.allocated_bytes
            # A library that the run has imported would stay if the model were evicted.
            if start.suspensions == self._suspensions and start.modules == len(sys.modules):
                start.account.kept_bytes += change

    @contextlib.contextmanager
    def suspended(self) -> Iterator[None]:
        """Surrounds a load or an unload, whose memory must not be taken for that of a run at the same time."""
        with self._lock:
            self._suspended += 1
            self._suspensions += 1
        try:
            yield
        finally:
            with self._lock:
                self._suspended -= 1

    def watch_if_growing(self, unexplained_bytes: int) -> None:
        if unexplained_bytes - self._lowest >= _GROWTH_BYTES:
            self._watch_until = time.monotonic() + _WATCH_SECONDS
            self._lowest = unexplained_bytes
        self._lowest = min(self._lowest, unexplained_bytes)
        self._watching = time.monotonic() < self._watch_until

    def share_out(self, unexplained_bytes: int) -> dict[int, int]:
        """Returns what each replica has kept, scaled down so that the sum is no more than the process has grown by."""
        if unexplained_bytes < _LEAST_BYTES:
            return {}
        kept = {replica: account.kept_bytes for replica, account in self._accounts.copy().items()}
        # One model's run may collect the garbage of another's. That leaves the sum over all models unchanged.
        total = min(unexplained_bytes, sum(kept.values()))
        claimed = sum(size for size in kept.values() if size > 0)
        shares = {replica: size * total // claimed for replica, size in kept.items() if size > 0}
        return {replica: size for replica, size in shares.items() if size >= _LEAST_BYTES}

    def kept_by(self, replica: int) -> int:
        return max(0, self._accounts.get(replica, _Account()).kept_bytes)

    def forget(self, replica: int) -> None:
        self._accounts.pop(replica, None)

    def _allocated_less_received(self, connection: Connection) -> int:
        """The next request may arrive before a run's end is measured, and must not count as kept by that run."""
        received = connection.received_bytes
        allocated = self._allocated_bytes()
        if received != connection.received_bytes:
            # It is not known whether the new buffer was counted.
            received, allocated = connection.received_bytes, self._allocated_bytes()
        return allocated - received

    def _allocated_bytes(self) -> int:
        if not _MALLINFO2:
            return self._resident_bytes()
        heap = _MALLINFO2()
        return int(heap.uordblks + heap.hblkhd) + _SMALL_OBJECT_BYTES * sys.getallocatedblocks()
