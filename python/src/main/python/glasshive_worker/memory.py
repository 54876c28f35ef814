"""Measures models by the growth of the resident set, and reports the memory that no model explains."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import gc
import mmap
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .run_memory import RunMemory

# The least allowance for the interpreter and its libraries.
BASE_BYTES = 160 << 20
# The allowance for buffers and for gaps in the heap, beside what the interpreter and its libraries were seen to take.
_NOISE_BYTES = 32 << 20
# A small model often fits in pages that are resident already.
_LEAST_BYTES = 16 << 10
# Less than this is not worth a collection or a trim.
_LARGE_BYTES = 8 << 20
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def resident_bytes() -> int:
    """Returns 0 where there is no /proc."""
    try:
        with open("/proc/self/statm", "rb", buffering=0) as statm:
            return int(statm.read(200).split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


@dataclass
class Growth:
    bytes: int = 0


class MemoryLedger:
    """Thread-safe, but only one load may be measured at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._charged = 0
        self._freed_since_trim = 0
        self._last_excess = 0
        self._loading = False
        self._own_bytes = resident_bytes()
        self._last_unexplained = 0
        self.runs = RunMemory(resident_bytes)

    @contextlib.contextmanager
    def measure(self, is_own_module: Callable[[str], bool]) -> Iterator[Growth]:
        """Leaves out the first import of a library, which stays when the model goes."""
        growth = Growth()
        before = resident_bytes()
        libraries = Growth()
        self._loading = True
        try:
            with self.runs.suspended(), _measure_imports(is_own_module) as libraries:
                yield growth
            if resident_bytes() - before - libraries.bytes >= _LARGE_BYTES:
                _trim()
            growth.bytes = max(_LEAST_BYTES, resident_bytes() - before - libraries.bytes)
        finally:
            self._own_bytes += libraries.bytes
            self._loading = False

    def charge(self, size: int) -> None:
        with self._lock:
            self._charged += size

    @contextlib.contextmanager
    def release(self, replica: int, size: int) -> Iterator[None]:
        """Surrounds the closing of a replica that was charged this size."""
        with self.runs.suspended():
            yield
            with self._lock:
                # Otherwise a turnover of tiny models would stop the process for a collection every second.
                self._freed_since_trim += max(0, size - _LEAST_BYTES) + self.runs.kept_by(replica)
                due = self._freed_since_trim >= _LARGE_BYTES
                if due:
                    self._freed_since_trim = 0
            if due:
                gc.collect()
                _trim()
            self.runs.forget(replica)
            self.charge(-size)

    def read(self) -> tuple[int, dict[int, int]]:
        """Returns the excess, and by replica the memory that its runs have kept.

        The excess is the lower of this reading and the last, so that a passing peak evicts nothing.
        """
        # The server has set memory aside for a load, which is not charged here until it ends.
        unexplained = min(self._unexplained(), self._last_unexplained) if self._loading else self._unexplained()
        if unexplained > 0 and unexplained - self._last_unexplained >= _LARGE_BYTES:
            _trim()
            unexplained = min(unexplained, self._unexplained())
        self._last_unexplained = unexplained
        self.runs.watch_if_growing(unexplained)
        grown = self.runs.share_out(unexplained)
        unused_allowance = max(0, BASE_BYTES - self._own_bytes - _NOISE_BYTES)
        excess = max(0, unexplained - sum(grown.values()) - unused_allowance)
        lasting, self._last_excess = min(excess, self._last_excess), excess
        return lasting, grown

    def _unexplained(self) -> int:
        return resident_bytes() - self._own_bytes - _NOISE_BYTES - self._charged


def _trim() -> None:
    if _MALLOC_TRIM:
        _MALLOC_TRIM(ctypes.c_size_t(0))


@contextlib.contextmanager
def _measure_imports(is_own_module: Callable[[str], bool]) -> Iterator[Growth]:
    """Sums the growth during this thread's outermost imports. Import statements and pickle both call __import__."""
    growth = Growth()
    thread = threading.get_ident()
    original = builtins.__import__
    measuring = True

    def measured(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        nonlocal measuring
        is_imported = name in sys.modules and not fromlist
        if not measuring or is_imported or threading.get_ident() != thread or is_own_module(name):
            return original(name, globals, locals, fromlist, level)
        measuring = False
        before = resident_bytes()
        try:
            return original(name, globals, locals, fromlist, level)
        finally:
            growth.bytes += max(0, resident_bytes() - before)
            measuring = True

    builtins.__import__ = measured
    try:
        yield growth
    finally:
        measuring = False
        if builtins.__import__ is measured:
            builtins.__import__ = original
