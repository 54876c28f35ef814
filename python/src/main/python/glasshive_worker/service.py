"""The worker's models, and the methods of dev.glasshive.worker.link.Link that load, run and free them."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from . import frames, headers, loaders, tensors
from .calls import Call, CallQueue
from .data_limit import DataLimit
from .errors import InvalidRequest, describe, log_traceback
from .folder_modules import FolderModules
from .frames import Connection, Frame
from .load_warnings import LoadWarnings
from .memory import MemoryLedger, resident_bytes
from .model import Model, Request
from .observations import Observations, Outbox
from .work_folder import WorkFolder

LOAD, UNLOAD, RUN, QUICK_RUN, HEARTBEAT, SPARE_RUN, PING = range(7)
READY = "glasshive worker ready"


@dataclass
class Replica:
    title: str
    model: Model
    modules: FolderModules
    size: int
    # Empty, unless the file was saved by another version of its library.
    version_note: str
    last_error: str = ""
    # A model never has two runs at once, though other models may run beside it.
    running: threading.Lock = field(default_factory=threading.Lock)


class Service:
    """Runs take the main thread, or a spare one while a long run has that. Loads and unloads have a thread each, so
    that neither holds up a run."""

    def __init__(self, max_output_bytes: int, run_memory_bytes: int) -> None:
        self._data_limit = DataLimit(run_memory_bytes, max_output_bytes)
        self._max_output_bytes = max_output_bytes
        self._replicas: dict[int, Replica] = {}
        self._running: set[int] = set()
        self._ledger = MemoryLedger()
        self._warnings = LoadWarnings()
        self._outbox = Outbox()
        self._runs = CallQueue(self._run_on_any_thread)
        self._loads = CallQueue(
            self._load, lambda call: self._close(headers.load_request(call.request.parts[0]).replica)
        )
        self._unloads = CallQueue(self._unload)
        self._queues = {LOAD: self._loads, UNLOAD: self._unloads, RUN: self._runs, QUICK_RUN: self._runs}

    def serve(self, folder: Path) -> None:
        self._folder = WorkFolder(folder)
        frames.start_thread(self._loads.serve)
        frames.start_thread(self._unloads.serve)
        frames.listen(folder / "work", self._take)
        frames.listen(folder / "beat", self._take)
        print(READY, flush=True)
        self._runs.serve(self._ledger.runs.end)

    def _take(self, connection: Connection, frame: Frame) -> None:
        if frame.type == frames.REQUEST:
            call = Call(connection, frame)
            if frame.code in self._queues:
                self._queues[frame.code].add(call)
            elif frame.code == SPARE_RUN:
                self._runs.start_beside(call)
            elif frame.code == PING:
                call.reply([])
            elif frame.code == HEARTBEAT:
                call.reply([self._heartbeat() + self._outbox.take()])
            else:
                call.fail(frames.FAILED, f"there is no method {frame.code}")
        elif frame.type in (frames.CANCEL, frames.RECALL):
            # An unload takes place even if nobody waits for it.
            self._runs.cancel(connection, frame)
            self._loads.cancel(connection, frame)

    def _heartbeat(self) -> bytes:
        self._folder.restore()
        excess, grown = self._ledger.read()
        beat = headers.heartbeat(list(self._running), resident_bytes(), time.process_time_ns(), len(self._runs), excess)
        return beat + headers.grown(grown)

    def _load(self, call: Call) -> list[bytes]:
        self._folder.restore()
        request = headers.load_request(call.request.parts[0])
        title = f"{request.name} version {request.version}" if request.version else request.name
        # MLServer also finds a class's module in the repository's top folder.
        modules = FolderModules([request.file.parent, *map(Path, filter(None, [request.parameters.get("repository")]))])
        observations = Observations(request.name, request.version, title, self._outbox)
        try:
            with self._data_limit.loading(request.least_bytes), self._ledger.measure(modules.holds) as growth:
                with self._warnings.collect(), modules.importable():
                    model = loaders.load(request, modules, observations)
        except BaseException as error:
            modules.close()
            log_traceback(f"{title} failed to load", error)
            return [headers.failure(_with_note(describe(error), self._warnings.version_note))]
        size = max(request.least_bytes, min(request.most_bytes, growth.bytes))
        self._ledger.charge(size)
        self._replicas[request.replica] = Replica(title, model, modules, size, self._warnings.version_note)
        return [headers.load_reply(model.inputs, model.outputs, model.merge_hazard, size, self._warnings.lines)]

    def _unload(self, call: Call) -> list[bytes]:
        self._close(headers.unload_request(call.request.parts[0]))
        return []

    def _close(self, replica_id: int) -> None:
        replica = self._replicas.pop(replica_id, None)
        if replica:
            with self._ledger.release(replica_id, replica.size):
                try:
                    replica.model.close()
                except BaseException as error:
                    log_traceback(f"the unload of {replica.title} failed", error)
                replica.modules.close()
                del replica

    def _run_on_any_thread(self, call: Call) -> list[bytes]:
        if call.request.code != SPARE_RUN:
            return self._run(call)
        # What this run allocates must not be charged to the one beside it.
        with self._ledger.runs.suspended():
            return self._run(call)

    def _run(self, call: Call) -> list[bytes]:
        start = time.monotonic_ns()
        request = headers.run_request(call.request.parts[0])
        replica = self._replicas.get(request.replica)
        if replica is None:
            return [headers.run_failure("the model has been unloaded", invalid=False)]
        self._data_limit.begin_run()
        self._running.add(request.run)
        self._ledger.runs.begin(request.replica, call)
        try:
            inputs = [tensors.decode(head, data) for head, data in zip(request.inputs, call.request.parts[1:])]
            with replica.running:
                reply = replica.model.run(Request(inputs, request.outputs, request.parameters, request.id))
            heads, parts = tensors.encode(reply.outputs, self._max_output_bytes)
            header = headers.run_outputs(heads, reply.parameters)
        except BaseException as error:
            header, parts = _report(replica, error, self._data_limit), []
        finally:
            self._running.discard(request.run)
            self._data_limit.end_run()
        return [header + headers.run_times(start - call.arrival_nanos, time.monotonic_ns() - start), *parts]


def _report(replica: Replica, error: BaseException, limit: DataLimit) -> bytes:
    invalid = isinstance(error, InvalidRequest)
    message = describe(error)
    at_limit = limit.explain(error, message)
    if at_limit:
        message, invalid = at_limit, False
    # A model that fails every request in the same way would otherwise fill the log.
    if message != replica.last_error:
        replica.last_error = message
        log_traceback(f"a run of {replica.title} failed", error)
    return headers.run_failure(message if invalid else _with_note(message, replica.version_note), invalid)


def _with_note(message: str, note: str) -> str:
    return f"{message} ({note})" if note and note not in message else message
