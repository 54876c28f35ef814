"""The loads other than a closed loop of JSON. Each prints its result."""

import argparse
import json
import re
import struct
import subprocess
import threading
from pathlib import Path

import numpy as np
from tritonclient.grpc import service_pb2

import report
import servers
from report import spread
from servers import Server

BUSY = 64
# More than a scrape can name.
MODELS_FOR_A_FULL_BUDGET = 400


def grpc(server: Server, grpc_port: int, ops_port: int, folder: Path, options: argparse.Namespace) -> None:
    """h2load sends both protocols, so that the client's cost is alike. It repeats one row."""
    line = (folder / "iris.jsonl").read_bytes().splitlines()[0]
    (folder / "rest.body").write_bytes(line)
    request = service_pb2.ModelInferRequest(model_name="iris")
    request.inputs.add(name="x", datatype="FP32", shape=[1, 4])
    request.raw_input_contents.append(np.array(json.loads(line)["inputs"][0]["data"], "f4").tobytes())
    (folder / "grpc.body").write_bytes(struct.pack(">BI", 0, request.ByteSize()) + request.SerializeToString())
    over_rest = ["--h1", f"-c{BUSY}", "-d", folder / "rest.body", server.infer_url("iris")]
    over_grpc = [f"-m{BUSY}", "-d", folder / "grpc.body", "-H", "content-type: application/grpc", "-H", "te: trailers"]
    over_grpc.append(f"http://127.0.0.1:{grpc_port}/inference.GRPCInferenceService/ModelInfer")

    def rate(arguments: list, seconds: int) -> float:
        output = subprocess.run(["h2load", f"-D{seconds}", *arguments], check=True, capture_output=True, text=True)
        return float(re.search(r"([\d.]+) req/s", output.stdout)[1])

    rate(over_grpc, 20)
    rate(over_rest, 5)
    ratios = [rate(over_grpc, options.seconds) / rate(over_rest, options.seconds) for _ in range(options.rounds)]
    # h2load does not read gRPC's status. It leaves its last requests unanswered.
    if failed := servers.scrape(ops_port, "glasshive_requests_total", "outcome").keys() - {"ok", "cancelled"}:
        raise SystemExit(f"requests ended as {failed}, so the rates mean nothing")
    print(f"gRPC over {BUSY} streams: {spread(ratios, '.2f')} of the rate of REST", flush=True)


def image(server: Server, ops_port: int, folder: Path, options: argparse.Namespace) -> None:
    def stages() -> np.ndarray:
        seconds = servers.scrape(ops_port, "glasshive_stage_duration_seconds_sum", "stage")
        requests = servers.scrape(ops_port, "glasshive_requests_total", "outcome")
        return np.array([seconds.total() - seconds["compute"], requests.total()])

    def run(seconds: int) -> tuple[float, float]:
        before = stages()
        result = report.wrk("binary.lua", server.infer_url("image"), 1, seconds, folder / "image.body")
        overhead, requests = stages() - before
        return 1e3 * overhead / requests, result["p50_us"] / 1e3

    run(10)
    overheads, latencies = zip(*(run(options.seconds) for _ in range(options.rounds)))
    print(
        f"An image: {spread(overheads, '.2f')} ms outside the stage compute, on average; "
        f"the client waits {spread(latencies, '.2f')} ms in all, at the median",
        flush=True,
    )


def fixed_rate(named: dict[str, Server], rate: float) -> None:
    for name, server in named.items():
        options = f"--rate {rate:.0f} --connections {BUSY} --warmup 20s --duration 10s --json".split()
        run = subprocess.run([servers.GLASSHIVE, "bench", "iris", "--url", server.url, *options], capture_output=True)
        result = json.loads(run.stdout)
        print(
            f"At {rate:,.0f} a second, {name} has a p50 of {1e3 * result['latency_seconds']['p50']:.2f} ms and a p99 of "
            f"{1e3 * result['latency_seconds']['p99']:.2f} ms; {result['outcomes']}, {result['unsent']} unsent",
            flush=True,
        )


def scraped(folder: Path, options: argparse.Namespace) -> None:
    """Two seconds' rates differ by far more than a scrape costs, so this also gives that cost itself."""
    for number in range(MODELS_FOR_A_FULL_BUDGET):
        (folder / f"m{number}.onnx").hardlink_to(folder / "iris.onnx")
    requests = folder / "iris.jsonl"
    ops_port = servers.free_port()
    with servers.glasshive(folder, ops_port=ops_port) as server:

        def scrape() -> bytes:
            command = ["curl", "--silent", "--noproxy", "*", "--compressed", f"http://127.0.0.1:{ops_port}/metrics"]
            return subprocess.run(command, check=True, capture_output=True).stdout

        def rate(seconds: int, with_scrapes: bool) -> float:
            timers = [threading.Timer(second + 0.3, scrape) for second in range(seconds) if with_scrapes]
            for timer in timers:
                timer.start()
            return report.wrk("requests.lua", server.infer_url("iris"), BUSY, seconds, requests)["rate"]

        for name in ["iris", *(f"m{number}" for number in range(MODELS_FOR_A_FULL_BUDGET))]:
            servers.HTTP.open(server.infer_url(name), requests.read_bytes().splitlines()[0]).read()
        for _ in range(100):
            scrape()
        rate(25, True)
        ratios = [rate(options.seconds, True) / rate(options.seconds, False) for _ in range(2 * options.rounds + 1)]
        before = server.cpu_seconds()
        for _ in range(100):
            body = scrape()
        cost = (server.cpu_seconds() - before) / 100
        samples = sum(not line.startswith(b"#") for line in body.splitlines())
        print(
            f"With a scrape of {samples:,} samples each second: {spread(ratios, '.2f')} of the rate. "
            f"One takes {1e3 * cost:.1f} ms of CPU"
        )
