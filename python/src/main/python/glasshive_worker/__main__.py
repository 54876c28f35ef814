"""Run as `python -m glasshive_worker FOLDER MAX_BUFFERED_BYTES RUN_MEMORY_BYTES`, by the server."""

import faulthandler
import io
import signal
import sys
from pathlib import Path

from .watchdog import start_watchdog


class _Log(io.FileIO):
    """The output of all models. It ignores close(), which a model's own wrapper around it calls when it is freed."""

    def close(self) -> None:
        pass


def _protect_output() -> None:
    for name, number in (("stdout", 1), ("stderr", 2)):
        stream = io.TextIOWrapper(_Log(number, "w", closefd=False), "utf-8", "backslashreplace", write_through=True)
        setattr(sys, name, stream)


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("Python 3.9 or later is needed, and this is " + sys.version.split()[0])
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A crash in native code then leaves the Python stack in the log.
    faulthandler.enable()
    # It forks, so it comes before any import that takes memory or starts threads.
    start_watchdog()
    try:
        import numpy  # noqa: F401
    except ImportError as error:
        sys.exit(f"NumPy is needed, and {sys.executable} cannot import it: {error}")
    from .service import Service

    _protect_output()
    # The threads that read calls and answer heartbeats wait this long for the GIL while a model computes.
    sys.setswitchinterval(0.001)
    Service(int(sys.argv[2]), int(sys.argv[3])).serve(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
