"""Measures Glasshive beside itself without workers, a FastAPI baseline and the ceiling of bare Netty, in turn."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import first_steps
import loads
import models
import report
import servers
from report import row, spread
from servers import Server

STARTS = 7
# The first save of the history comes at 30 seconds, and has one-off costs.
SETTLE_SECONDS = 45
IDLE_SECONDS = 60
BUSY = 64
# On two busy cores the JIT compilers of a server and its worker need that long.
WARM_UP_SECONDS = 25
COLUMNS = [
    "Model",
    "Connections",
    "Req/s",
    "Over the baseline",
    "The ceiling over the baseline",
    "No workers, of the ceiling",
    "Median latency, of the baseline's",
    "The same, no workers",
]


def wrk(server: Server, requests: Path, connections: int, seconds: int) -> dict[str, float]:
    return report.wrk("requests.lua", server.infer_url(requests.stem), connections, seconds, requests)


def check_same_answers(all_four: list[Server], requests: Path) -> None:
    for body in requests.read_bytes().splitlines():
        ours, *others = [
            json.load(servers.HTTP.open(server.infer_url(requests.stem), body))["outputs"][-1]["data"]
            for server in all_four
        ]
        for theirs in others:
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


def compare(all_four: list[Server], requests: Path, connections: int, options: argparse.Namespace) -> float:
    """Prints a row, and returns Glasshive's rate."""
    rounds = [
        [wrk(server, requests, connections, options.seconds) for server in all_four] for _ in range(options.rounds)
    ]
    ours, local, ceiling, baseline = range(4)

    def ratio(figure: str, one: int, other: int) -> str:
        return spread([runs[one][figure] / runs[other][figure] for runs in rounds], ".2f")

    rate = median(runs[ours]["rate"] for runs in rounds)
    rates = [ratio("rate", ours, baseline), ratio("rate", ceiling, baseline), ratio("rate", local, ceiling)]
    latencies = [ratio("p50_us", ours, baseline), ratio("p50_us", local, baseline)]
    print(row(requests.stem, connections, f"{rate:,.0f}", *rates, *latencies), flush=True)
    return rate


def start_and_idle(folder: Path) -> None:
    body = (folder / "iris.jsonl").read_bytes().splitlines()[0]
    seconds, first_millis = [], []
    for number in range(1, STARTS + 1):
        with servers.glasshive(folder) as server:
            servers.HTTP.open(server.infer_url("iris"), body).read()
            seconds.append(time.monotonic() - server.started)
            first_millis.append(1e3 * (seconds[-1] - server.ready_seconds))
            if number == STARTS:
                time.sleep(SETTLE_SECONDS)
                before = server.cpu_seconds()
                time.sleep(IDLE_SECONDS)
                share = (server.cpu_seconds() - before) / IDLE_SECONDS
                print(f"Idle: {server.rss_bytes() / 1e6:.0f} MB, and {share:.1%} of a core")
    print(f"From the start to the first answer: {spread(seconds, '.2f')} s")
    print(f"Of that, the first request to the cold model: {spread(first_millis, '.0f')} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("--seconds", type=int, default=2, help="of each run of load (default: 2)")
    parser.add_argument("--rounds", type=int, default=7, help="runs for each server and case (default: 7)")
    options = parser.parse_args()

    servers.build()
    grpc_port, ops_port = servers.free_port(), servers.free_port()
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as name:
        folder = Path(name)
        models.write_all(folder)
        models.write_image(folder)
        models.write_plain_iris(folder / "_iris.onnx")
        start_and_idle(folder)
        first_steps.climb(folder)
        first_steps.repeated_body(folder, options)
        print()
        with (
            servers.glasshive(folder, grpc_port=grpc_port, ops_port=ops_port) as ours,
            servers.glasshive(folder, "--workers", "0") as local,
            servers.baseline(folder) as theirs,
            servers.ceiling(folder / "_iris.onnx") as iris_ceiling,
            servers.ceiling(folder / "wide-mlp.onnx") as wide_ceiling,
        ):
            print(row(*COLUMNS))
            print("|---" * len(COLUMNS) + "|", flush=True)
            peaks = {}
            for model, ceiling in ("iris", iris_ceiling), ("wide-mlp", wide_ceiling):
                all_four = [ours, local, ceiling, theirs]
                requests = folder / f"{model}.jsonl"
                check_same_answers(all_four, requests)
                for server, share in zip(all_four, (1, 0.8, 0.6, 0.1)):
                    wrk(server, requests, BUSY, round(share * WARM_UP_SECONDS / (1 + len(peaks))))
                peaks[model] = compare(all_four, requests, BUSY, options)
                compare(all_four, requests, 1, options)
            print()
            if json.load(servers.HTTP.open(f"http://127.0.0.1:{ops_port}/api/v1/models/iris"))["runtime"] != "onnx":
                raise SystemExit("iris did not run in a worker, so these figures are not those of ONNX Runtime")
            first_steps.against_mlserver(ours, folder / "_iris.onnx", folder / "iris.jsonl", options)
            first_steps.against_mlserver(ours, folder / "wide-mlp.onnx", folder / "wide-mlp.jsonl", options)
            loads.grpc(ours, grpc_port, ops_port, folder, options)
            loads.image(ours, ops_port, folder, options)
            loads.fixed_rate({"Glasshive": ours, "the ceiling": iris_ceiling}, peaks["iris"] / 2)
            print(f"Peak RSS: {ours.peak_rss_megabytes():.0f} MB; without workers {local.peak_rss_megabytes():.0f} MB")
        loads.scraped(folder, options)


if __name__ == "__main__":
    main()
