"""Runs wrk against Glasshive, Glasshive without workers and a FastAPI baseline, in turn, and prints the ratios."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

import models
import report
import servers
from report import row, spread
from servers import Server

STARTS = 5
WARM_UP_CONNECTIONS = 64
# On two busy cores the JIT compilers of a server and its worker need about 30 seconds.
WARM_UP_RUNS = 3
COLUMNS = [
    "Model",
    "Connections",
    "Req/s",
    "Without workers",
    "Baseline",
    "Over the baseline",
    "Of without workers",
    "Median us added",
    "p99 ms / baseline's",
]


def wrk(server: Server, requests: Path, connections: int, seconds: int) -> dict[str, float]:
    return report.wrk("requests.lua", server.infer_url(requests.stem), connections, seconds, requests)


def check_same_answers(ours: Server, theirs: Server, requests: Path) -> None:
    for body in requests.read_bytes().splitlines():
        last_outputs = [
            json.load(servers.HTTP.open(server.infer_url(requests.stem), body))["outputs"][-1]["data"]
            for server in (ours, theirs)
        ]
        np.testing.assert_allclose(*last_outputs, rtol=1e-4, atol=1e-5)


def compare(all_three: list[Server], requests: Path, connections: int, options: argparse.Namespace) -> str:
    rounds = [
        [wrk(server, requests, connections, options.seconds) for server in all_three] for _ in range(options.rounds)
    ]
    rates = [f"{median(runs[side]['rate'] for runs in rounds):,.0f}" for side in range(3)]
    tails = [f"{median(runs[side]['p99_ms'] for runs in rounds):.1f}" for side in (0, 2)]
    return row(
        requests.stem,
        connections,
        *rates,
        spread([ours["rate"] / theirs["rate"] for ours, _, theirs in rounds], ".2f"),
        spread([ours["rate"] / local["rate"] for ours, local, _ in rounds], ".2f"),
        spread([ours["p50_us"] - local["p50_us"] for ours, local, _ in rounds], ".0f"),
        " / ".join(tails),
    )


def ready_seconds(folder: Path) -> float:
    with servers.glasshive(folder) as server:
        return server.ready_seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="of each run of wrk (default: 10)")
    parser.add_argument("--rounds", type=int, default=3, help="runs for each server and case (default: 3)")
    parser.add_argument("--connections", type=int, nargs="+", default=[64, 1], help="default: 64 1")
    parser.add_argument("--models", nargs="+", choices=models.NAMES, default=models.NAMES)
    options = parser.parse_args()

    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as name:
        folder = Path(name)
        models.write_all(folder)
        starts = [ready_seconds(folder) for _ in range(STARTS)]
        print(f"Ready after {median(starts):.2f} s (median of {STARTS} starts; slowest {max(starts):.2f} s)\n")
        print(row(*COLUMNS))
        print("|---" * len(COLUMNS) + "|", flush=True)
        with (
            servers.glasshive(folder) as ours,
            servers.glasshive(folder, "--workers", "0") as local,
            servers.baseline(folder) as theirs,
        ):
            all_three = [ours, local, theirs]
            for model in options.models:
                requests = folder / f"{model}.jsonl"
                check_same_answers(ours, theirs, requests)
                for server in all_three + [ours, local] * (WARM_UP_RUNS - 1):
                    wrk(server, requests, WARM_UP_CONNECTIONS, options.seconds)
                for connections in options.connections:
                    print(compare(all_three, requests, connections, options), flush=True)
            print(f"\nPeak RSS: {ours.peak_rss_megabytes():.0f} MB; without workers {local.peak_rss_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
