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

# The allowance for the interpreter and its libraries.
BASE_BYTES = 160 << 20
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

    @contextlib.contextmanager
    def measure(self, is_own_module: Callable[[str], bool]) -> Iterator[Growth]:
        """Leaves out the first import of a library, which stays when the model goes."""
        growth = Growth()
        before = resident_bytes()
        self._loading = True
        try:
            with _measure_imports(is_own_module) as libraries:
                yield growth
            if resident_bytes() - before - libraries.bytes >= _LARGE_BYTES:
                _trim()
            growth.bytes = max(_LEAST_BYTES, resident_bytes() - before - libraries.bytes)
        finally:
            self._loading = False

    def charge(self, size: int) -> None:
        with self._lock:
            self._charged += size

    def release(self, size: int) -> None:
        with self._lock:
            # Otherwise a turnover of tiny models would stop the process for a collection every second.
            self._freed_since_trim += max(0, size - _LEAST_BYTES)
            due = self._freed_since_trim >= _LARGE_BYTES
            if due:
                self._freed_since_trim = 0
        if due:
            gc.collect()
            _trim()
        self.charge(-size)

    def excess_bytes(self) -> int:
        """Returns the lower of this reading and the last, so that a passing peak evicts nothing."""
        excess = max(0, resident_bytes() - BASE_BYTES - self._charged)
        if self._loading:
            # The server has set memory aside for the load, which is not charged here until it ends.
            return min(excess, self._last_excess)
        if excess - self._last_excess >= _LARGE_BYTES:
            _trim()
            excess = max(0, resident_bytes() - BASE_BYTES - self._charged)
        lasting, self._last_excess = min(excess, self._last_excess), excess
        return lasting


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
