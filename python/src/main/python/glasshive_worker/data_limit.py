"""Makes a run fail with MemoryError, where it would otherwise get the process or its container killed."""

from __future__ import annotations

import contextlib
import mmap
import resource
import sys
import threading
import time
from collections.abc import Iterator

import numpy

_REVIEW_SECONDS = 0.1
# What a run beside another maps and hardly uses: its thread's stack, and a buffer of OpenBLAS.
_THREAD_BYTES = 140 << 20


def _data_bytes() -> int:
    """The mapped memory that RLIMIT_DATA counts. Returns 0 where there is no /proc."""
    try:
        with open("/proc/self/statm", "rb", buffering=0) as statm:
            return int(statm.read(200).split()[5]) * mmap.PAGESIZE
    except OSError:
        return 0


class DataLimit:
    """Keeps RLIMIT_DATA at the size of the process without its runs, plus an allowance. Thread-safe."""

    def __init__(self, run_bytes: int, buffer_bytes: int) -> None:
        """A `run_bytes` of 0 sets no limit. `buffer_bytes` is the room for inputs and outputs."""
        self._run_bytes = run_bytes
        self._buffer_bytes = buffer_bytes
        self._lock = threading.Lock()
        self._loading = False
        self._reviewed = 0.0
        self._mapped = 0
        self._used_blas: set[str] = set()
        self._hard = resource.getrlimit(resource.RLIMIT_DATA)[1]

    @contextlib.contextmanager
    def lifted(self) -> Iterator[None]:
        """For a load, whose size is unknown, and whose libraries map far more than they use."""
        with self._lock:
            self._loading = True
            resource.setrlimit(resource.RLIMIT_DATA, (self._hard, self._hard))
        try:
            yield
            self._map_blas_buffers()
        finally:
            with self._lock:
                self._loading = False
                self._apply()

    def review(self, runs_in_flight: int) -> None:
        """Call this before a run. The size is read only between runs, so that theirs does not raise the limit."""
        if runs_in_flight or time.monotonic() - self._reviewed >= _REVIEW_SECONDS:
            with self._lock:
                if not self._loading:
                    self._apply(runs_in_flight)

    def explain(self, message: str) -> str:
        if not self._run_bytes:
            return message
        return f"the run needs more memory than --run-memory ({self._run_bytes >> 20}m) allows: {message}"

    def _map_blas_buffers(self) -> None:
        """NumPy's and SciPy's OpenBLAS each map a buffer at their first use, and end the process if they cannot."""
        for name in filter(sys.modules.__contains__, {"numpy", "scipy.linalg.blas"} - self._used_blas):
            self._used_blas.add(name)
            square = numpy.ones((128, 128))
            if name == "numpy":
                numpy.dot(square, square)
            else:
                sys.modules[name].dgemm(1.0, square, square)

    def _apply(self, runs_in_flight: int = 0) -> None:
        if not runs_in_flight:
            self._reviewed = time.monotonic()
            self._mapped = _data_bytes()
        if self._run_bytes and self._mapped:
            soft = self._mapped + self._run_bytes + self._buffer_bytes + runs_in_flight * _THREAD_BYTES
            is_capped = self._hard != resource.RLIM_INFINITY and soft > self._hard
            resource.setrlimit(resource.RLIMIT_DATA, (self._hard if is_capped else soft, self._hard))
