"""Keeps a server busy while its models come, change and go and its worker is killed. Exits 1 if a count differs."""

import argparse
import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import numpy as np

import models
import servers
from report import row
from servers import Server

SMALL = 500
LARGE = 10
CLIENTS = 8
# Each is a file that is replaced, or deleted and written again under a new name.
CHANGES_A_SECOND = 2
KILL_EVERY_SECONDS = 45
PARTS = 5
IRIS = models.iris().SerializeToString()


class Soak:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder = folder
        self.seconds = seconds
        self.stop = threading.Event()
        self.small = [f"small-{number}" for number in range(SMALL)]
        self.large = [f"large-{number}" for number in range(LARGE)]
        models.write_all(folder)
        self.bodies = {name: (folder / f"{name}.jsonl").read_bytes().splitlines() for name in ("iris", "wide-mlp")}
        for name in self.small:
            self.write(name)
        for name in self.large:
            (folder / f"{name}.onnx").hardlink_to(folder / "wide-mlp.onnx")

    def write(self, name: str) -> None:
        (self.folder / ".unfinished").write_bytes(IRIS)
        (self.folder / ".unfinished").rename(self.folder / f"{name}.onnx")

    def ask(self, server: Server, seed: int) -> Counter[str]:
        chance = random.Random(seed)
        outcomes: Counter[str] = Counter()
        while not self.stop.is_set():
            connection = HTTPConnection(server.url.removeprefix("http://"), timeout=90)
            for _ in range(200):
                names, kind = (self.large, "wide-mlp") if chance.random() < 0.01 else (self.small, "iris")
                name = names[int(len(names) * chance.random() ** 4)]
                body = chance.choice(self.bodies[kind]) if chance.random() < 0.99 else b"{"
                connection.request("POST", f"/v2/models/{name}/infer", body)
                reply = connection.getresponse()
                reply.read()
                outcomes["ok" if reply.status == 200 else reply.getheader("glasshive-outcome")] += 1
            connection.close()
        return outcomes

    def disturb(self, server: Server) -> list[list[float]]:
        """Returns a reading from just before each kill, when the worker is at its oldest."""
        chance = random.Random(0)
        readings = []
        start = time.monotonic()
        for change in range(round(self.seconds * CHANGES_A_SECOND)):
            time.sleep(max(0, start + change / CHANGES_A_SECOND - time.monotonic()))
            place = chance.randrange(SMALL)
            if change % 2:
                (self.folder / f"{self.small[place]}.onnx").unlink()
                self.small[place] = f"new-{change}"
            self.write(self.small[place])
            if (change + 1) % (KILL_EVERY_SECONDS * CHANGES_A_SECOND) == 0:
                pids = server.pids()
                sizes = [servers.status_bytes(pid, "VmRSS") / 1e6 for pid in pids]
                readings.append([*sizes, server.threads(), server.descriptors()])
                os.kill(pids[1], signal.SIGKILL)
        return readings


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="at least 4 (default: 20)")
    options = parser.parse_args()

    servers.build()
    ops_port = servers.free_port()
    with tempfile.TemporaryDirectory(prefix="glasshive-soak-") as name:
        soak = Soak(Path(name), 60 * options.minutes)
        with (
            servers.glasshive(soak.folder, "--memory", "100m", ops_port=ops_port) as server,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            clients = [pool.submit(soak.ask, server, seed) for seed in range(CLIENTS)]
            try:
                readings = soak.disturb(server)
            finally:
                soak.stop.set()
            sent = sum((client.result() for client in clients), Counter())
            counted = servers.scrape(ops_port, "glasshive_requests_total", "outcome")
            restarts = servers.scrape(ops_port, "glasshive_worker_restarts_total", "worker").total()
            evictions = servers.scrape(ops_port, "glasshive_age_at_eviction_seconds_count", "").total()
    print(row("Fifth", "Server's RSS, MB", "Worker's", "Threads", "Descriptors"))
    print("|---" * 5 + "|")
    for number, part in enumerate(np.array_split(readings, PARTS), 1):
        print(row(number, *(f"{median(column):.0f}" for column in part.T)))
    print(f"\n{len(readings)} kills, {restarts:.0f} restarts, {evictions:,.0f} evictions")
    print(f"The clients counted {dict(sent)}\nThe server counted  { {key: round(n) for key, n in counted.items()} }")
    raise SystemExit(sent != counted)


if __name__ == "__main__":
    main()
