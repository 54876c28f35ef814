"""Measures the threads that frameworks take, the events that they can be sent, and what they leave behind."""

import argparse
import json
import re
import resource
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path

import models
import servers
from report import spread
from servers import Server

FRAMEWORKS = 1000
BUSY = 20
MODELS_OF_THE_BUSY = 250
EVENT_START = b'{"type":'
LINGER_SECONDS = 2


class Framework:
    def __init__(self, port: int, calls: HTTPConnection, name: str) -> None:
        self.port, self.calls = port, calls
        greeting = self.subscribe(name=name)
        self.id, self.secret, self.start = greeting["framework_id"], greeting["secret"], greeting["after"]

    def subscribe(self, **fields: str) -> dict:
        body = json.dumps({"type": "SUBSCRIBE", "subscribe": fields})
        self.stream = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        head = f"POST /api/v1/frameworks HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        self.stream.sendall((head + body).encode())
        received = b""
        while b"}\n" not in received:
            received += self.receive()
        first, _, rest = received.partition(b"}\n")
        self.read = rest.count(b"\n")
        self.stream_id = re.search(rb"Glasshive-Stream-Id: (\w+)", first)[1].decode()
        return json.loads(first[first.index(EVENT_START) :] + b"}")["subscribed"]

    def receive(self) -> bytes:
        data = self.stream.recv(1 << 20)
        if not data or b'"GAP"' in data:
            raise SystemExit("a stream has ended, or has lost events")
        return data

    def call(self, kind: str, **body: str) -> None:
        call = json.dumps({"type": kind, "framework_id": self.id, kind.lower(): body})
        self.calls.request("POST", "/api/v1/frameworks", call, {"Glasshive-Stream-Id": self.stream_id})
        reply = self.calls.getresponse()
        content = reply.read()
        if reply.status != 202:
            raise SystemExit(f"a call failed: {content!r}")

    def resume_from_the_start(self) -> None:
        self.stream.close()
        self.subscribe(id=self.id, secret=self.secret, after=self.start)

    def read_events(self, count: int) -> None:
        while self.read < count:
            self.read += self.receive().count(b"\n")
        self.read -= count


def events_a_second(frameworks: list[Framework], each: int, cause: Callable[[Framework], None], seconds: int) -> float:
    start, count = time.monotonic(), 0
    while time.monotonic() - start < seconds:
        for framework in frameworks:
            cause(framework)
        for framework in frameworks:
            framework.read_events(each)
        count += each * len(frameworks)
    return count / (time.monotonic() - start)


def delivery(server: Server, port: int, options: argparse.Namespace) -> None:
    calls = HTTPConnection("127.0.0.1", port, timeout=60)
    frameworks = [Framework(port, calls, f"team-{number}") for number in range(10)]
    few = server.threads()
    frameworks += [Framework(port, calls, f"team-{number}") for number in range(10, FRAMEWORKS)]
    print(f"Threads: {few} with 10 frameworks subscribed, {server.threads()} with {FRAMEWORKS:,}", flush=True)
    busy = frameworks[:BUSY]
    for framework in busy:
        for number in range(MODELS_OF_THE_BUSY):
            framework.call("REGISTER_MODEL", name=f"{framework.id}-{number}", path="_team/iris.onnx")
        framework.read_events(MODELS_OF_THE_BUSY)
    causes = {"RECONCILE": lambda framework: framework.call("RECONCILE"), "resuming": Framework.resume_from_the_start}
    for title, cause in causes.items():
        rates = [events_a_second(busy, MODELS_OF_THE_BUSY, cause, options.seconds) for _ in range(1 + options.rounds)]
        print(f"Events a second, by {title}: {spread(rates[1:], ',.0f')}", flush=True)


def leftovers(server: Server, port: int, options: argparse.Namespace) -> None:
    calls = HTTPConnection("127.0.0.1", port, timeout=60)

    def cycle(count: int) -> str:
        for number in range(count):
            framework = Framework(port, calls, f"passing-{number}")
            framework.call("TEARDOWN")
            framework.stream.close()
        time.sleep(3 * LINGER_SECONDS)
        calls.request("GET", "/metrics")
        series = sum(line.startswith(b"glasshive_") for line in calls.getresponse().read().splitlines())
        command = ["jcmd", str(server.process.pid), "GC.class_histogram"]
        heap = int(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])
        return f"{heap / 1e6:.1f} MB of live heap and {series} series"

    print(f"After 1,000 cycles: {cycle(1000)}; after {options.cycles:,} more: {cycle(options.cycles)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/frameworks", description=__doc__)
    parser.add_argument("--seconds", type=int, default=5, help="of each round (default: 5)")
    parser.add_argument("--rounds", type=int, default=3, help="after one to warm up (default: 3)")
    parser.add_argument("--cycles", type=int, default=10_000, help="of subscribing and tearing down (default: 10000)")
    options = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * FRAMEWORKS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as name:
        (Path(name) / "_team").mkdir()
        shutil.copy(models.DEMO / "iris.onnx", Path(name) / "_team")
        # No heartbeat comes, so every line that is counted is an event that was asked for.
        flags = f"--heartbeat-interval 5m --metrics-scrape-interval 1s --metrics-linger {LINGER_SECONDS}s".split()
        for part in (delivery, leftovers):
            port = servers.free_port()
            with servers.glasshive(Path(name), *flags, ops_port=port) as server:
                part(server, port, options)


if __name__ == "__main__":
    main()
