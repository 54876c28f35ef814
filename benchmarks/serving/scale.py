"""Measures one server with many models: its start, cold requests, Zipf traffic, threads, memory and rankings."""

import argparse
import json
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import numpy as np
import onnx

import models
import servers
from report import spread, wrk
from servers import Server

IRIS_REQUESTS = models.DEMO / "iris.jsonl"
IRIS_BODY = IRIS_REQUESTS.read_bytes().splitlines()[0]
MANY = 10_000
CONNECTIONS = 64
# One layer of this many floats by as many has 50 MB.
LARGE_WIDTH = 3536
LARGE_BODY = json.dumps(
    {"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, LARGE_WIDTH], "data": [1] * LARGE_WIDTH}]}
).encode()
MB = 1e6


def small_models(folder: Path, count: int) -> Path:
    repository = folder / f"small-{count}"
    if not repository.exists():
        repository.mkdir()
        iris = models.iris().SerializeToString()
        for number in range(count):
            (repository / f"m{number}.onnx").write_bytes(iris)
    return repository


def large_models(folder: Path, count: int) -> Path:
    repository = Path(tempfile.mkdtemp(dir=folder))
    onnx.save(models.mlp([LARGE_WIDTH, LARGE_WIDTH], np.random.default_rng(0)), repository / "m0.onnx")
    for number in range(1, count):
        (repository / f"m{number}.onnx").hardlink_to(repository / "m0.onnx")
    return repository


def ask(server: Server, numbers: list[int] | range, body: bytes) -> list[float]:
    """The seconds that each request took, over one connection."""
    connection = HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    seconds = []
    for number in numbers:
        start = time.perf_counter()
        connection.request("POST", f"/v2/models/m{number}/infer", body)
        reply = connection.getresponse()
        content = reply.read()
        seconds.append(time.perf_counter() - start)
        if reply.status != 200:
            raise SystemExit(f"a request failed: {content!r}")
    connection.close()
    return seconds


def start(folder: Path, options: argparse.Namespace) -> None:
    for count in (1, MANY, 10 * MANY):
        repository = small_models(folder, count)
        seconds = []
        for _ in range(options.rounds):
            with servers.glasshive(repository) as server:
                seconds.append(server.ready_seconds)
                rss = server.rss_bytes() / MB
        print(f"{count:,} models are ready after {spread(seconds, '.2f')} s, in {rss:.0f} MB", flush=True)


def traffic(folder: Path, options: argparse.Namespace) -> None:
    repository = small_models(folder, MANY)
    (repository / "unmerged").mkdir()
    (repository / "unmerged/model.onnx").hardlink_to(repository / "m0.onnx")
    (repository / "unmerged/model.yaml").write_text("batching: off")
    with servers.glasshive(repository) as server:

        def unmerged_rate() -> float:
            return wrk("requests.lua", server.infer_url("unmerged"), CONNECTIONS, options.seconds, IRIS_REQUESTS)["rate"]

        def rate(among: int) -> float:
            return wrk("zipf.lua", server.url, CONNECTIONS, options.seconds, IRIS_REQUESTS, among)["rate"]

        cold = ask(server, range(10), IRIS_BODY)
        rate(10)
        threads = server.threads()
        cold += ask(server, range(10, MANY), IRIS_BODY)
        print(
            f"A cold model answers in {1e3 * median(cold):.1f} ms at the median; "
            f"the first in {1e3 * cold[0]:.0f} ms, and the first 200 in {1e3 * median(cold[:200]):.1f} ms",
            flush=True,
        )
        for among in (1, MANY, MANY):
            rate(among)
        rounds = [(rate(MANY), rate(1), unmerged_rate()) for _ in range(options.rounds)]
        print(
            f"Zipf over {MANY:,} loaded models: {median(many for many, _, _ in rounds):,.0f} req/s, which is "
            f"{spread([many / one for many, one, _ in rounds], '.2f')} of one model's, and "
            f"{spread([many / unmerged for many, _, unmerged in rounds], '.2f')} of one's with batching off"
        )
        print(f"Threads: {threads} with 10 loaded, {server.threads()} with {MANY:,}, in {server.rss_bytes() / MB:.0f} MB")


def churn(title: str, repository: Path, budget_mb: int, clients: list[list[int]], body: bytes) -> None:
    with servers.glasshive(repository, "--memory", f"{budget_mb * MB:.0f}") as server:
        worker = server.pids()[1]
        samples = []
        done = threading.Event()

        def sample() -> None:
            while not done.wait(0.1):
                samples.append(servers.status_bytes(worker, "VmRSS") / MB)

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            with ThreadPoolExecutor(len(clients)) as pool:
                list(pool.map(lambda numbers: ask(server, numbers, body), clients))
        finally:
            done.set()
            sampler.join()
        tenth = len(samples) // 10
        peaks = [servers.status_bytes(pid, "VmHWM") / MB for pid in server.pids()]
        print(
            f"{title}, budget {budget_mb} MB: the worker's RSS peaks at {peaks[1]:.0f} MB; its median is "
            f"{median(samples[tenth : 2 * tenth]):.0f} MB in the second tenth and {median(samples[-tenth:]):.0f} MB in "
            f"the last. The server's peaks at {peaks[0]:.0f} MB",
            flush=True,
        )


def memory(folder: Path, options: argparse.Namespace) -> None:
    random = np.random.default_rng(0)
    small = [random.integers(MANY, size=MANY // 2).tolist() for _ in range(4)]
    churn("10,000 small models", small_models(folder, MANY), 75, small, IRIS_BODY)
    large = large_models(folder, 80)
    churn("80 models of 50 MB", large, 400, [random.integers(80, size=80).tolist() for _ in range(4)], LARGE_BODY)
    cycles = [cycle % 2 for cycle in range(options.cycles)]
    churn(f"{options.cycles:,} loads of 50 MB", large, 100, [cycles], LARGE_BODY)


def insight(folder: Path, options: argparse.Namespace) -> None:
    count, port = 10 * MANY, servers.free_port()
    with servers.glasshive(small_models(folder, count), "--memory", "500m", ops_port=port) as server:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda first: ask(server, range(first, count, 4), IRIS_BODY), range(4)))

        def millis(path: str) -> float:
            start = time.perf_counter()
            servers.HTTP.open(f"http://127.0.0.1:{port}/api/v1/{path}").read()
            return 1e3 * (time.perf_counter() - start)

        for path in ("models?by=p99&since=1h", "models?by=queue&since=1h", "models?search=m123", "models/m123"):
            print(f"{path}, with {count:,} used: {spread([millis(path) for _ in range(9)], '.0f')} ms", flush=True)
        print(f"The server's RSS: {servers.status_bytes(server.process.pid, 'VmRSS') / MB:.0f} MB")


def main() -> None:
    parts = {part.__name__: part for part in (start, traffic, memory, insight)}
    parser = argparse.ArgumentParser(prog="benchmarks/scale", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=int, default=10, help="of each run of wrk (default: 10)")
    parser.add_argument("--rounds", type=int, default=3, help="starts, and runs of wrk, for each case (default: 3)")
    parser.add_argument("--cycles", type=int, default=1000, help="loads of a large model (default: 1000)")
    options = parser.parse_args()

    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as name:
        for part in options.parts:
            parts[part](Path(name), options)


if __name__ == "__main__":
    main()
