"""The server's end of the link, for a real worker process."""

import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import glasshive_worker
from glasshive_worker import frames, service, tensors
from glasshive_worker.headers import TensorHead
from glasshive_worker.protobuf import Message, nested, number, numbers, text

MAX_BUFFERED = 1 << 20
MINUTE = 60 * 10**9


class Failure(Exception):
    def __init__(self, message, invalid=False):
        super().__init__(message)
        self.invalid = invalid


class Worker:
    def __init__(self):
        # A socket's path must be short, which pytest's folders are not.
        self._folder = tempfile.TemporaryDirectory()
        environment = {"PYTHONPATH": str(Path(glasshive_worker.__file__).parents[1]), "PYTHONUNBUFFERED": "1"}
        self.process = subprocess.Popen(
            [sys.executable, "-B", "-m", "glasshive_worker", self._folder.name, str(MAX_BUFFERED), "0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **environment, "OMP_NUM_THREADS": "1"},
            cwd=self._folder.name,
            text=True,
        )
        self.await_line(service.READY)
        self.work, self.beat = self._connect("work"), self._connect("beat")
        self._ids = itertools.count(1)

    def close(self):
        self.process.stdin.close()
        self.process.wait(60)
        self._folder.cleanup()

    def await_line(self, part):
        return next(line for line in self.process.stdout if part in line)

    def send(self, method, parts, timeout=MINUTE):
        call = next(self._ids)
        self.work.send(frames.REQUEST, method, call, parts, timeout)
        return call

    def heartbeat(self):
        self.beat.send(frames.REQUEST, service.HEARTBEAT, next(self._ids), [], MINUTE)
        (header,) = self.beat.read().parts
        return Message(bytes(header))

    def start_load(self, file, **parameters):
        replica = next(self._ids)
        header = number(1, replica) + text(2, "m") + text(4, str(file)) + number(7, 1 << 62)
        header += b"".join(nested(11, text(1, key) + text(2, value)) for key, value in parameters.items())
        return replica, self.send(service.LOAD, [header])

    def load(self, file, **parameters):
        replica, _ = self.start_load(file, **parameters)
        self.loaded = Message(bytes(self.work.read().parts[0]))
        if self.loaded.text(1):
            raise Failure(self.loaded.text(1))
        return replica

    def unload(self, replica):
        self.send(service.UNLOAD, [number(1, replica)])
        assert self.work.read().type == frames.REPLY

    def start_run(self, replica, inputs, outputs=(), types=None, timeout=MINUTE, request_id="", **parameters):
        """`types` has an input's content type, or all of its parameters."""
        typed = {name: {"content_type": own} if isinstance(own, str) else own for name, own in (types or {}).items()}
        given = [tensors.Tensor(name, np.asarray(value), typed.get(name, {})) for name, value in inputs.items()]
        heads, parts = tensors.encode(given, 1 << 30)
        header = number(1, 1000 + replica) + number(2, replica) + text(5, _json(parameters)) + text(6, request_id)
        for head in heads:
            fields = text(1, head.name) + number(2, head.type) + numbers(3, head.shape)
            header += nested(3, fields + text(4, _json(head.parameters)))
        return self.send(service.RUN, [header + b"".join(text(4, name) for name in outputs), *parts], timeout)

    def run(self, replica, inputs, outputs=(), **options):
        self.start_run(replica, inputs, outputs, **options)
        header, *parts = self.work.read().parts
        reply = Message(bytes(header))
        if reply.text(1):
            raise Failure(reply.text(1), bool(reply.number(6)))
        heads = [
            TensorHead(h.text(1), h.number(2), h.numbers(3), json.loads(h.text(4) or "{}")) for h in reply.messages(3)
        ]
        self.content_types = [head.parameters.get("content_type") for head in heads]
        self.parameters = json.loads(reply.text(7) or "{}")
        return {head.name: tensors.decode(head, part).array for head, part in zip(heads, parts)}

    def _connect(self, name):
        peer = socket.socket(socket.AF_UNIX)
        peer.settimeout(60)
        peer.connect(os.path.join(self._folder.name, name))
        connection = frames.Connection(peer)
        connection.send(frames.HELLO, 0, 0, [b"server"])
        return connection


def _json(parameters):
    return json.dumps(parameters) if parameters else ""
