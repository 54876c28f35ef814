"""Goes past each limit under a memory cap, grows requests tenfold below the limits, and overloads a model threefold."""

import argparse
import gzip
import http.client
import json
import re
import resource
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import arrivals
import models
import servers
from report import row, spread
from servers import Server

CAP = "-XX:MaxRAM=2g"
JSON_LENGTH = "Inference-Header-Content-Length"
Request = tuple[str, bytes, dict[str, str]]


def write_models(folder: Path) -> None:
    def save(name: str, node: onnx.NodeProto, given: int, giving: int, *weights: TensorProto) -> None:
        x, y = helper.make_tensor_value_info("x", given, None), helper.make_tensor_value_info("y", giving, None)
        graph = helper.make_graph([node], name, [x], [y], weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        onnx.save(model, folder / f"{name}.onnx")

    floats = TensorProto.FLOAT
    save("echo", helper.make_node("Identity", ["x"], ["y"]), floats, floats)
    save("text", helper.make_node("Identity", ["x"], ["y"]), TensorProto.STRING, TensorProto.STRING)
    one = numpy_helper.from_array(np.ones(1, "f4"), "one")
    save("expand", helper.make_node("Expand", ["one", "x"], ["y"]), TensorProto.INT64, floats, one)
    for name, settings in ("patient", ""), ("hurried", "timeout: 100ms"):
        (folder / name).mkdir()
        onnx.save(models.mlp([4, 2048, 2048, 2048, 10], np.random.default_rng(0)), folder / name / "model.onnx")
        (folder / name / "model.yaml").write_text(f"batching: off\n{settings}")


def capped(folder: Path, *flags: str, ops_port: int = 0) -> AbstractContextManager[Server]:
    return servers.glasshive(folder, *flags, f"--worker-java-opts={CAP}", ops_port=ops_port, environment={"JAVA_OPTS": CAP})


def body(shape: list[int], data: object, datatype: str = "FP32", **options: bool) -> bytes:
    return json.dumps({"inputs": [{"name": "x", "datatype": datatype, "shape": shape, "data": data}]}, **options).encode()


def binary(values: int) -> Request:
    tensor = {"name": "x", "datatype": "FP32", "shape": [values], "parameters": {"binary_data_size": 4 * values}}
    head = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}}).encode()
    return "echo", head + bytes(4 * values), {JSON_LENGTH: str(len(head))}


def post(server: Server, request: Request) -> tuple[int, str, float]:
    model, content, headers = request
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=120)
    start = time.monotonic()
    connection.request("POST", f"/v2/models/{model}/infer", content, headers)
    reply = connection.getresponse()
    text = reply.read()
    seconds = time.monotonic() - start
    connection.close()
    return reply.status, "" if reply.status == 200 else json.loads(text)["error"], seconds


def hold(server: Server, count: int, sent: bytes) -> Counter:
    """Opens connections that send this much and then do nothing, and tallies the statuses that they get."""
    connections = []
    for _ in range(count):
        connections.append(socket.create_connection(("127.0.0.1", int(server.url.rsplit(":", 1)[1])), timeout=30))
        try:
            connections[-1].sendall(sent)
        except OSError:
            pass
    statuses = Counter()
    for connection in connections:
        try:
            statuses[connection.recv(12)[9:].decode() or "closed"] += 1
        except ConnectionError:
            statuses["closed"] += 1
    for connection in connections:
        connection.close()
    return statuses


def past_the_limits(folder: Path) -> None:
    tensor = {"name": "x", "datatype": "FP32", "shape": [1], "data": [1]}
    cases = {
        "a body of 65m": binary(65 << 18),
        "1g, gzipped": ("echo", gzip.compress(b" " * (1 << 30), 1), {"Content-Encoding": "gzip"}),
        "JSON 100,000 deep": ("echo", b'{"a":' + b"[" * 100_000, {}),
        "100,000 tensors": ("echo", json.dumps({"inputs": [tensor] * 100_000}).encode(), {}),
        "rank 100,000": ("echo", body([1] * 100_000, [1]), {}),
        "a shape that overflows": ("echo", body([2**31 - 1] * 4, [1]), {}),
        "an output of 300m": ("expand", body([1], [75 << 20], "INT64"), {}),
        "headers of 40k": ("echo", b"", {"a": "b" * 40_000}),
    }
    with capped(folder, "--client-timeout", "10s") as server:
        post(server, binary(1))
        for title, request in cases.items():
            status, error, seconds = post(server, request)
            print(row(title, status, f"{seconds * 1e3:.0f} ms", error))
        with ThreadPoolExecutor(50) as threads:
            large = binary(15 << 20)
            print(row("50 bodies of 60m at once", Counter(threads.map(lambda _: post(server, large)[0], range(50)))))
        print(row("10,200 heads of 30k that never end", hold(server, 10_200, b"GET /v2 HTTP/1.1\r\na: " + b"b" * 30_000)))
        asking = body([1], [4 << 20], "INT64")
        head = f"POST /v2/models/expand/infer HTTP/1.1\r\nContent-Length: {len(asking)}\r\n\r\n".encode()
        print(row("100 replies of 16m that are not read", hold(server, 100, head + asking)))
        peaks = [servers.status_bytes(pid, "VmHWM") >> 20 for pid in server.pids()]
        print(f"Afterwards a request gets {post(server, binary(1))[0]}. Peak RSS of server and worker: {peaks} MiB")


def growth(folder: Path) -> None:
    numbers = np.random.default_rng(0).random(1_500_000).round(4).tolist()
    cases: dict[str, Callable[[int], Request]] = {
        "JSON floats": lambda n: ("echo", body([n], numbers[:n]), {}),
        "nested, with the data first": lambda n: ("echo", body([n, 1], [[v] for v in numbers[:n]], sort_keys=True), {}),
        "JSON strings": lambda n: ("text", body([n], ["word"] * n, "BYTES"), {}),
        "binary": binary,
    }
    ops_port = servers.free_port()

    def heap_bytes() -> float:
        scrape = servers.HTTP.open(f"http://127.0.0.1:{ops_port}/metrics").read().decode()
        return float(re.search(r'jvm_memory_used_bytes\{area="heap"} (\S+)', scrape)[1])

    def seconds(server: Server, request: Request, times: int) -> float:
        replies = [post(server, request) for _ in range(times)]
        if {status for status, _, _ in replies} != {200}:
            raise SystemExit(f"a request failed: {replies}")
        return median(taken for _, _, taken in replies)

    def allocated(server: Server, request: Request, times: int) -> float:
        before = heap_bytes()
        seconds(server, request, times)
        return (heap_bytes() - before) / times

    # A heap that is never collected holds all that was allocated.
    uncollected = {"JAVA_OPTS": "-Xmx12g -XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC"}
    with capped(folder) as timed, servers.glasshive(folder, ops_port=ops_port, environment=uncollected) as weighed:
        for title, make in cases.items():
            usual, tenfold = make(150_000), make(1_500_000)
            seconds(timed, usual, 50)
            seconds(weighed, usual, 5)
            times = seconds(timed, usual, 100), seconds(timed, tenfold, 20)
            sizes = allocated(weighed, usual, 10), allocated(weighed, tenfold, 1)
            ratios = [f"{more / less:.1f}x" for less, more in (times, sizes)]
            print(row(title, f"{times[0] * 1e3:.1f} ms", f"{sizes[0] / 1e6:.1f} MB", *ratios))


def overload(folder: Path) -> None:
    with capped(folder) as server:
        for model in "patient", "hurried":
            load = arrivals.Load(server, model, body([1, 4], [1, 2, 3, 4]))
            load.at_rate(3000, 20)
            peaks, shares = [], []
            for _ in range(7):
                peaks.append(load.closed_loop(8, 6))
                shares.append(load.at_rate(3 * peaks[-1], 6) / peaks[-1])
            print(row(model, f"{median(peaks):.0f} req/s", spread(shares, ".2f")))


def main() -> None:
    parts = {"past": past_the_limits, "growth": growth, "overload": overload}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().parts
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-limits-") as folder:
        write_models(Path(folder))
        for part in chosen:
            parts[part](Path(folder))


main()
