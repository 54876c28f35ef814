"""Ends the worker, and the processes that its models start, when the server closes its standard input."""

import os
import signal


def start_watchdog() -> None:
    """Forks a process that waits for the end of the input and then kills the worker's whole process group.

    A thread would not do, since a model may hold the GIL for ever. The server also closes the input when the worker has
    died, so a crash leaves no child either.
    """
    if os.getpgrp() != os.getpid():
        os.setsid()
    if os.fork() == 0:
        try:
            # The server reads the worker's output until every writer has closed it.
            os.closerange(1, 3)
            while os.read(0, 4096):
                pass
        finally:
            os.killpg(0, signal.SIGKILL)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
