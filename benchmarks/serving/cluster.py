"""Measures what forwarding costs, how soon a lost node's models answer again, and a large cluster by simulation."""

import argparse
import json
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import models
import report
import servers
from report import spread
from servers import Server

PARTS = ["forwarding", "loss", "simulation"]
MODELS = 30


@dataclass
class Node:
    name: str
    server: Server
    ops_port: int

    def ask(self, path: str) -> dict:
        return json.load(servers.HTTP.open(f"http://127.0.0.1:{self.ops_port}/api/v1/{path}"))


@contextmanager
def etcd() -> Iterator[tuple[str, int]]:
    url, peers = (f"http://127.0.0.1:{servers.free_port()}" for _ in range(2))
    with tempfile.TemporaryDirectory(prefix="glasshive-etcd-") as data:
        command = ["etcd", "--data-dir", data, "--listen-client-urls", url, "--advertise-client-urls", url]
        command += ["--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers]
        with subprocess.Popen([*command, "--initial-cluster", f"default={peers}"], stderr=subprocess.DEVNULL) as process:
            try:
                yield url, process.pid
            finally:
                process.kill()


@contextmanager
def cluster(folder: Path, *memories: str) -> Iterator[list[Node]]:
    with ExitStack() as stack:
        url, _ = stack.enter_context(etcd())
        nodes = []
        for number, memory in enumerate(memories):
            name, port = f"node-{number}", servers.free_port()
            flags = ["--etcd", url, "--cluster-secret-file", folder / ".secret", "--rpc-port", "0", "--node-id", name]
            flags += ["--memory", memory]
            nodes.append(Node(name, stack.enter_context(servers.glasshive(folder, *flags, ops_port=port)), port))
        yield nodes


def forwarding(folder: Path, options: argparse.Namespace) -> None:
    requests = folder / "iris.jsonl"
    # The second node has no room, or it would soon get a copy of its own.
    with cluster(folder, "1g", "64k") as (holder, other):

        def run(node: Node, connections: int) -> dict[str, float]:
            return report.wrk("requests.lua", node.server.infer_url("iris"), connections, options.seconds, requests)

        # Three JVMs compile on the cores that also take the load.
        for node, connections in [(other, 64), (holder, 64), (other, 1), (holder, 1)] * 4:
            run(node, connections)
        for connections in 1, 64:
            rounds = [(run(holder, connections), run(other, connections)) for _ in range(options.rounds)]
            print(
                f"{connections} connections: the median is {spread([a['p50_us'] for a, _ in rounds], '.0f')} us at the holder,",
                f"and {spread([b['p50_us'] - a['p50_us'] for a, b in rounds], '.0f')} us more through another node,",
                f"at {spread([b['rate'] / a['rate'] for a, b in rounds], '.2f')} of the rate",
                flush=True,
            )
        if holder.ask("models/iris")["nodes"] != [holder.name]:
            raise SystemExit("the model has gained a copy, so its requests were not all forwarded")


def loss(folder: Path, options: argparse.Namespace) -> None:
    body = (folder / "iris.jsonl").read_bytes().splitlines()[0]
    for how in signal.SIGKILL, signal.SIGSTOP:
        for leads in False, True:
            times = [lose_one(folder, body, how, leads) for _ in range(options.losses)]
            whom = "the leader" if leads else "a node"
            print(f"{how.name} to {whom}: all its models have answered after {spread(times, '.2f')} s", flush=True)


def lose_one(folder: Path, body: bytes, how: signal.Signals, leads: bool) -> float:
    names = [f"m{number}" for number in range(MODELS)]
    with cluster(folder, "1g", "1g", "1g") as nodes, ThreadPoolExecutor(MODELS) as clients:
        leader = next(node["id"] for node in nodes[0].ask("nodes")["nodes"] if node["leader"])
        victim = next(node for node in nodes if (node.name == leader) == leads)
        entry = next(node for node in reversed(nodes) if node is not victim)

        def call(name: str) -> None:
            servers.HTTP.open(entry.server.infer_url(name), body).close()

        for name in names:
            call(name)
        lost = [name for name in names if entry.ask(f"models/{name}")["nodes"] == [victim.name]]
        if not lost:
            raise SystemExit(f"{victim.name} holds no model")
        start = time.monotonic()
        victim.server.process.send_signal(how)
        try:
            list(clients.map(call, lost))
            return time.monotonic() - start
        finally:
            victim.server.process.kill()


def simulation() -> None:
    with etcd() as (url, pid):
        command = "mvn --batch-mode --quiet -DskipTests -Pmeasure -Dmeasured=LargeCluster --projects benchmarks --also-make test"
        subprocess.run([*command.split(), f"-Dcases={url},{pid}"], cwd=servers.GLASSHIVE.parent, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/cluster", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=int, default=5, help="of each run of wrk (default: 5)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of wrk for each node and case (default: 5)")
    parser.add_argument("--losses", type=int, default=3, help="clusters for each kind of loss (default: 3)")
    options = parser.parse_args()

    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as name:
        folder = Path(name)
        (folder / ".secret").write_text(secrets.token_hex(32))
        models.write_iris(folder)
        for number in range(MODELS):
            shutil.copy(folder / "iris.onnx", folder / f"m{number}.onnx")
        if "forwarding" in options.parts:
            forwarding(folder, options)
        if "loss" in options.parts:
            loss(folder, options)
    if "simulation" in options.parts:
        simulation()


if __name__ == "__main__":
    main()
