"""Makes a run fail with MemoryError, where it would otherwise get the process or its container killed."""

from __future__ import annotations

import contextlib
import mmap
import os
import resource
import sys
import threading
import time
from collections.abc import Iterator

import numpy

_REVIEW_SECONDS = 0.1
# The limit also counts memory that is mapped and hardly used. The following make room for that.
_STACK_BYTES = 2 << 20
_THREADS_BYTES = (64 << 20) + 2 * _STACK_BYTES * (os.cpu_count() or 1)
# A run beside another needs a buffer of OpenBLAS of its own.
_SECOND_RUN_BYTES = 136 << 20
# The libraries that a load imports while a run is in flight. With no run, a load has no limit.
_LOAD_BYTES = 512 << 20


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
        self._allowance = run_bytes + buffer_bytes + _THREADS_BYTES
        self._lock = threading.Lock()
        self._runs = 0
        self._load_bytes = 0
        self._reviewed = 0.0
        self._mapped = 0
        self._soft = 0
        self._used_blas: set[str] = set()
        self._hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if run_bytes:
            # A model that was saved with n_jobs starts that many threads in each run.
            threading.stack_size(_STACK_BYTES)
            os.environ.setdefault("OMP_STACKSIZE", "1M")

    @contextlib.contextmanager
    def loading(self, expected_bytes: int) -> Iterator[None]:
        with self._lock:
            self._load_bytes = _LOAD_BYTES + 3 * expected_bytes
            self._apply()
        try:
            yield
            self._map_blas_buffers()
        finally:
            with self._lock:
                self._load_bytes = 0
                self._mapped = _data_bytes()
                self._apply()

    def begin_run(self) -> None:
        with self._lock:
            # Outside a load, the size is read only between runs, so that theirs does not raise the limit.
            if self._load_bytes or (not self._runs and time.monotonic() - self._reviewed >= _REVIEW_SECONDS):
                self._reviewed = time.monotonic()
                self._mapped = _data_bytes()
            self._runs += 1
            self._apply()

    def end_run(self) -> None:
        with self._lock:
            self._runs -= 1
            if self._load_bytes:
                self._apply()

    def explain(self, error: BaseException, message: str) -> str | None:
        """Returns the message for a run that has failed at the limit, and None for any other failure."""
        at_limit = any(isinstance(each, MemoryError) for each in (error, error.__cause__))
        if not self._run_bytes or not (at_limit or "can't start new thread" in message):
            return None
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

    def _apply(self) -> None:
        soft = self._mapped + self._allowance + self._load_bytes + (_SECOND_RUN_BYTES if self._runs > 1 else 0)
        is_lifted = not self._mapped or (self._load_bytes and not self._runs)
        if is_lifted or (self._hard != resource.RLIM_INFINITY and soft > self._hard):
            soft = self._hard
        if self._run_bytes and soft != self._soft:
            self._soft = soft
            resource.setrlimit(resource.RLIMIT_DATA, (soft, self._hard))
