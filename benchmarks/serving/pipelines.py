"""Compares a chain of three small models with three calls from a client, and a server that traces with one that does not."""

import argparse
import json
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median

import numpy as np
import onnx

import models
import servers
from report import row, spread, wrk

WIDTH = 16
MEMBERS = ["first", "second", "third"]


class Collector(BaseHTTPRequestHandler):
    """Takes spans and drops them."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


@contextmanager
def collector() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def body_of(values: list[float]) -> str:
    return json.dumps({"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, WIDTH], "data": values}]})


def write_chain(folder: Path) -> Path:
    """Returns the file of requests."""
    random = np.random.default_rng(0)
    steps = []
    for number, name in enumerate(MEMBERS):
        onnx.save(models.mlp([WIDTH, WIDTH, WIDTH], random), folder / f"{name}.onnx")
        steps.append({"model": name, "inputs": {"x": f"t{number}"}, "outputs": {"dense1": f"t{number + 1}"}})
    (folder / "chain").mkdir()
    (folder / "chain/model.yaml").write_text(json.dumps({"steps": steps}))
    bodies = folder / "requests.jsonl"
    bodies.write_text("".join(body_of(values.tolist()) + "\n" for values in random.random((256, WIDTH)).round(4)))
    return bodies


def call(connection: HTTPConnection, names: list[str]) -> list[float]:
    """Sends each model the answer of the one before."""
    values = [0.5] * WIDTH
    for name in names:
        connection.request("POST", f"/v2/models/{name}/infer", body_of(values).encode())
        values = json.load(connection.getresponse())["outputs"][0]["data"]
    return values


def median_seconds(task: Callable[[], object]) -> float:
    times = []
    for _ in range(2000):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return median(times)


def chain(folder: Path, bodies: Path, workers: int, options: argparse.Namespace) -> None:
    with servers.glasshive(folder, "--workers", str(workers)) as server:
        connection = HTTPConnection(server.url.removeprefix("http://"))
        if call(connection, ["chain"]) != call(connection, MEMBERS):
            raise SystemExit("the chain's answer is not that of the three calls")
        results: dict[str, list[float]] = {"rate": [], "latency, wrk": [], "latency, Python": []}
        for warming in [True] * 3 + [False] * options.rounds:
            busy, alone = (
                [wrk("requests.lua", server.infer_url(name), callers, 3, bodies) for name in ("chain", "first")]
                for callers in (64, 1)
            )
            whole = median_seconds(lambda: call(connection, ["chain"]))
            parts = median_seconds(lambda: call(connection, MEMBERS))
            if not warming:
                results["rate"].append(3 * busy[0]["rate"] / busy[1]["rate"])
                results["latency, wrk"].append(3 * alone[1]["p50_us"] / alone[0]["p50_us"])
                results["latency, Python"].append(parts / whole)
        print(row(f"The chain against three calls, with --workers {workers}", "Times as fast"))
        for title, ratios in results.items():
            print(row(title, spread(ratios, ".2f")))


def traces(folder: Path, bodies: Path, options: argparse.Namespace) -> None:
    """Two processes differ by what their compilers happened to do, so each pair of servers is used for a few rounds only."""
    shares = []
    for _ in range(options.pairs):
        with (
            collector() as url,
            servers.glasshive(folder, "--traces-otlp-endpoint", url) as tracing,
            servers.glasshive(folder) as plain,
        ):
            rates = [
                [wrk("requests.lua", each.infer_url("first"), 64, 2, bodies)["rate"] for each in (tracing, plain)]
                for _ in range(5 + options.rounds)
            ]
        shares += [ours / its for ours, its in rates[5:]]
    print("\nThe rate with traces, as a share of that without:", spread(shares, ".3f"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pairs", type=int, default=3, help="of servers with and without traces")
    options = parser.parse_args()
    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-pipelines-") as name:
        bodies = write_chain(Path(name))
        for workers in 1, 0:
            chain(Path(name), bodies, workers, options)
        traces(Path(name), bodies, options)


if __name__ == "__main__":
    main()
