"""The metrics that a model records, kept as histograms until the server collects them."""

from __future__ import annotations

import bisect
import math
import re
import sys
import threading
from collections import deque
from dataclasses import dataclass, field

from .errors import one_line, quote
from .headers import observed

# The default buckets of prometheus_client, which MLServer uses.
BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0)
MOST_NAMES = 16
# A heartbeat stops taking metrics at this size, and the rest wait for the next.
_MOST_BYTES = 256 << 10
_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]{0,99}")


@dataclass
class Histogram:
    description: str = ""
    # One count for each bound, and one for the values above the last.
    counts: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    total: float = 0.0


class Observations:
    """One replica's metrics. Any thread may call it, and misuse is logged and never raised."""

    def __init__(self, model: str, version: str, title: str, outbox: Outbox) -> None:
        self._model = model
        self._version = version
        self._outbox = outbox
        self._title = title
        # A model's __del__ may observe, and the garbage collector may call that while the lock is held.
        self._lock = threading.RLock()
        self._descriptions: dict[str, str] = {}
        self._unsent: dict[str, Histogram] = {}
        self._logged: set[str] = set()

    def register(self, name: str, description: str) -> None:
        with self._lock:
            if self._admit(name) and isinstance(description, str) and not self._descriptions[name]:
                self._descriptions[name] = one_line(description)

    def observe(self, name: str, value: float) -> None:
        number = _finite(value)
        with self._lock:
            if not self._admit(name):
                return
            if number is None:
                self._log_once(name, "a value must be one finite number")
                return
            if not self._unsent:
                self._outbox.add(self)
            if name not in self._unsent:
                self._unsent[name] = Histogram(self._descriptions[name])
            histogram = self._unsent[name]
            histogram.counts[bisect.bisect_left(BOUNDS, number)] += 1
            histogram.total += number

    def take(self) -> bytes:
        """What has been observed since the last call, as fields of a heartbeat."""
        with self._lock:
            taken, self._unsent = self._unsent, {}
        return b"".join(
            observed(self._model, self._version, name, each.description, each.counts, each.total)
            for name, each in taken.items()
        )

    def _admit(self, name: object) -> bool:
        if isinstance(name, str) and name in self._descriptions:
            return True
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            self._log_once(name, "a name is up to 100 letters, digits and underscores, and starts with no digit")
        elif len(self._descriptions) >= MOST_NAMES:
            self._log_once(name, f"a model may record {MOST_NAMES} names")
        else:
            self._descriptions[name] = ""
            return True
        return False

    def _log_once(self, name: object, rule: str) -> None:
        if rule not in self._logged:
            self._logged.add(rule)
            shown = quote(name) if isinstance(name, str) else f"named by a {type(name).__name__}"
            print(f"dropped the metric {shown} of {self._title}: {rule}", file=sys.__stderr__, flush=True)


class Outbox:
    """The replicas that have values to send, whether or not they are still loaded. One thread may take."""

    def __init__(self) -> None:
        self._waiting: deque[Observations] = deque()

    def add(self, observations: Observations) -> None:
        self._waiting.append(observations)

    def take(self) -> bytes:
        fields = bytearray()
        for _ in range(len(self._waiting)):
            if len(fields) < _MOST_BYTES:
                fields += self._waiting.popleft().take()
        return bytes(fields)


def _finite(value: float) -> float | None:
    try:
        # Unlike float(), isfinite() refuses text.
        return float(value) if math.isfinite(value) else None
    except Exception:
        return None
