"""Measures scikit-learn models beside MLServer at its best settings, and Zipf traffic over more of them than fit."""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import Request

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import servers
from forests import mlserver
from report import spread, wrk
from scale import CONNECTIONS, MB, ask
from servers import Server

ROWS = 1024
ZIPF_MODELS = 1000
# MLServer's max_batch_size and max_batch_time.
BATCHING = [(0, 0.0), (32, 0.002), (32, 0.01), (64, 0.005), (64, 0.02), (64, 0.05)]
DELAYED = "max_batch_rows: 32\nmax_batch_delay: 5ms\n"


@dataclass(frozen=True)
class Case:
    name: str
    requests: Path

    def file(self) -> Path:
        return self.requests.with_suffix(".joblib")

    def bodies(self) -> list[bytes]:
        return self.requests.read_bytes().splitlines()


def train(scratch: Path, name: str, seed: int = 0) -> Case:
    """`logistic` takes a matrix of 30 features, and `pipeline` a data frame of 6 numbers and 2 texts."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(ROWS, 30)).round(3)
    labels = (x[:, :6].sum(axis=1) + random.normal(size=ROWS) > 0).astype(int)
    bodies: list[dict[str, Any]]
    if name == "logistic":
        model = LogisticRegression().fit(x, labels)
        bodies = [{"inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 30], "data": list(row)}]} for row in x]
    else:
        numbers, texts = [f"number{i}" for i in range(6)], ["city", "plan"]
        frame = pd.DataFrame(x[:, :6], columns=numbers)
        frame[texts] = random.choice([f"kind{i}" for i in range(12)], (ROWS, 2))
        steps = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), texts))
        model = make_pipeline(steps, LogisticRegression()).fit(frame, labels)
        bodies = [
            {"parameters": {"content_type": "pd"}, "inputs": [column(*cell) for cell in row.items()]}
            for row in frame.to_dict("records")
        ]
    case = Case(name, scratch / f"{name}-{seed}.jsonl")
    joblib.dump(model, case.file())
    case.requests.write_text("".join(json.dumps(body) + "\n" for body in bodies))
    return case


def column(name: str, value: object) -> dict[str, Any]:
    kind = (
        {"datatype": "BYTES", "parameters": {"content_type": "str"}} if isinstance(value, str) else {"datatype": "FP64"}
    )
    return {"name": name, "shape": [1, 1], "data": [value], **kind}


def declare(folder: Path, case: Case, **settings: float) -> None:
    folder.mkdir(parents=True)
    shutil.copy(case.file(), folder / "model.joblib")
    given = {"name": folder.name, "implementation": "mlserver_sklearn.SKLearnModel", **settings}
    (folder / "model-settings.json").write_text(json.dumps(given))


@contextmanager
def peer(scratch: Path, cases: list[Case], workers: int) -> Iterator[Server]:
    """Has each model once for each way of batching, as NAME-INDEX."""
    repository = Path(tempfile.mkdtemp(dir=scratch))
    for case in cases:
        for index, (size, seconds) in enumerate(BATCHING):
            declare(repository / f"{case.name}-{index}", case, max_batch_size=size, max_batch_time=seconds)
    with mlserver(repository, workers) as server:
        try:
            await_models(server, len(cases) * len(BATCHING))
            yield server
        finally:
            # With workers, it waits for ever for the requests that wrk has abandoned.
            for pid in server.pids():
                os.kill(pid, signal.SIGKILL)


def await_models(server: Server, count: int) -> None:
    """MLServer says that it is ready before it has begun to load."""
    index = Request(f"{server.url}/v2/repository/index", b'{"ready": true}', {"Content-Type": "application/json"})
    while len(json.load(servers.HTTP.open(index))) < count:
        if time.monotonic() - server.started > servers.START_LIMIT_SECONDS:
            raise SystemExit("MLServer did not load its models")
        time.sleep(0.1)


def measure(url: str, case: Case, connections: int, seconds: int) -> dict[str, float]:
    return wrk("requests.lua", url, connections, seconds, case.requests)


def outputs_of(url: str, body: bytes) -> object:
    return json.load(servers.HTTP.open(Request(url, body, {"Content-Type": "application/json"})))["outputs"]


def check_same_answers(case: Case, *urls: str) -> None:
    for body in case.bodies()[:100]:
        ours, theirs = (outputs_of(url, body) for url in urls)
        if ours != theirs:
            raise SystemExit(f"the answers differ: {ours} and {theirs}")


def compare(scratch: Path, options: argparse.Namespace) -> None:
    cases = [train(scratch, name) for name in ("logistic", "pipeline")]
    rates: dict[Case, dict[tuple[int, int], float]] = {case: {} for case in cases}
    latencies: dict[Case, dict[tuple[int, int], float]] = {case: {} for case in cases}
    for workers in range(3):
        with peer(scratch, cases, workers) as server:
            for case in cases:
                measure(server.infer_url(f"{case.name}-0"), case, 1, 1)
                # Batching only makes a lone request wait.
                latencies[case][workers, 0] = measure(server.infer_url(f"{case.name}-0"), case, 1, 2)["p50_us"]
                for index in range(len(BATCHING)):
                    url = server.infer_url(f"{case.name}-{index}")
                    rates[case][workers, index] = measure(url, case, CONNECTIONS, 2)["rate"]
        print(
            f"MLServer, {workers} workers:", {case.name: round(max(rates[case].values())) for case in cases}, flush=True
        )
    for case in cases:
        declare(scratch / "ours" / case.name, case)
        declare(scratch / "ours" / f"{case.name}-delayed", case)
        (scratch / "ours" / f"{case.name}-delayed" / "model.yaml").write_text(DELAYED)
    with servers.glasshive(scratch / "ours", "--python", sys.executable) as ours:
        for case in cases:
            # The first request starts Python, which can take longer than wrk waits.
            outputs_of(ours.infer_url(case.name), case.bodies()[0])
            measure(ours.infer_url(case.name), case, 1, 5)
            measure(ours.infer_url(case.name), case, CONNECTIONS, 20)
            best = max(rates[case], key=rates[case].__getitem__), min(latencies[case], key=latencies[case].__getitem__)
            for (workers, index), connections, key in zip(best, (CONNECTIONS, 1), ("rate", "p50_us")):
                with peer(scratch, [case], workers) as server:
                    names = [case.name, f"{case.name}-delayed"] if connections > 1 else [case.name]
                    urls = [*map(ours.infer_url, names), server.infer_url(f"{case.name}-{index}")]
                    check_same_answers(case, urls[0], urls[-1])
                    rounds = [
                        [measure(url, case, connections, options.seconds)[key] for url in urls]
                        for _ in range(1 + options.rounds)
                    ][1:]
                *own, theirs = zip(*rounds)
                for name, values in zip(names, own):
                    print(
                        f"{name}, {key} at {connections} connections: {median(values):,.0f}, or "
                        f"{spread([a / b for a, b in zip(values, theirs)], '.2f')} times MLServer's "
                        f"{median(theirs):,.0f} with {workers} workers and batching {BATCHING[index]}",
                        flush=True,
                    )


def zipf(scratch: Path, options: argparse.Namespace) -> None:
    for name in "logistic", "pipeline":
        cases = [train(scratch, name, seed) for seed in range(20)]
        repository = scratch / f"zipf-{name}"
        for number in range(ZIPF_MODELS):
            declare(repository / f"m{number}", cases[number % len(cases)])
        body = cases[0].bodies()[0]
        port = servers.free_port()
        with servers.glasshive(repository, "--python", sys.executable, ops_port=port) as server:
            ask(server, range(ZIPF_MODELS // 5), body)
            room = int(servers.scrape(port, "glasshive_memory_used_bytes", "").total())
        flags = "--python", sys.executable, "--memory", str(room)
        with servers.glasshive(repository, *flags, ops_port=port) as server:
            print(f"Zipf over {ZIPF_MODELS:,} of {name}, with --memory {room / MB:.1f} MB:")
            # Starts the workers, which can take longer than wrk waits.
            with ThreadPoolExecutor(CONNECTIONS) as callers:
                for done in [callers.submit(ask, server, range(n, ZIPF_MODELS, 10), body) for n in range(CONNECTIONS)]:
                    done.result()
            loads = 0.0
            for _ in range(options.periods):
                result = wrk("zipf.lua", server.url, CONNECTIONS, 20, cases[0].requests, ZIPF_MODELS)
                before, loads = loads, servers.scrape(port, "glasshive_model_loads_total", "").total()
                print(
                    f"  {result['rate']:,.0f} req/s, p99 {result['p99_ms']:.0f} ms, {(loads - before) / 20:.0f} loads a "
                    f"second, {servers.scrape(port, 'glasshive_models_loaded', '').total():.0f} loaded, "
                    f"RSS {server.rss_bytes() / MB:,.0f} MB, by process "
                    f"{[round(servers.status_bytes(pid, 'VmRSS') / MB) for pid in server.pids()]}",
                    flush=True,
                )


def main() -> None:
    parts = {part.__name__: part for part in (compare, zipf)}
    parser = argparse.ArgumentParser(prog="benchmarks/python", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=int, default=2, help="of each run of wrk (default: 2)")
    parser.add_argument("--rounds", type=int, default=7, help="runs of wrk for each server (default: 7)")
    parser.add_argument("--periods", type=int, default=9, help="of 20 seconds of Zipf traffic (default: 9)")
    options = parser.parse_args()

    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as name:
        for part in options.parts:
            parts[part](Path(name), options)


if __name__ == "__main__":
    main()
