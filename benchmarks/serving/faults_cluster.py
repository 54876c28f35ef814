"""Three nodes and three members of etcd on loopback, with a relay on every link so that it can be cut."""

import json
import re
import secrets
import select
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import servers


class Relay:
    """Passes connections on to a port. While `drops` holds for a connection's first bytes, its data is lost in silence."""

    def __init__(self, target: int, address: tuple[str, int] = ("127.0.0.1", 0)) -> None:
        self.target = target
        self.drops: Callable[[bytes], bool] = lambda first: False
        self.listener = socket.create_server(address)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            threading.Thread(target=self.relay, args=[self.listener.accept()[0]], daemon=True).start()

    def relay(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self.target)) as server:
            first, has_gap = b"", False
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for end in select.select([client, server], [], [])[0]:
                    data = end.recv(65536)
                    first = first or data
                    if data and self.drops(first):
                        has_gap = True
                    elif not data or has_gap:
                        return
                    else:
                        (server if end is client else client).sendall(data)


class Process:
    def __init__(self, name: str, command: list[object], folder: Path) -> None:
        self.name = name
        self.command = [str(part) for part in command]
        self.log = folder / f"{name}.log"
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Member(Process):
    def __init__(self, name: str, peers: dict[str, Relay], folder: Path) -> None:
        self.port = servers.free_port()
        self.peers = peers
        url = f"http://127.0.0.1:{self.port}"
        command: list[object] = ["etcd", "--name", name, "--data-dir", folder / name, "--pre-vote"]
        command += ["--listen-client-urls", url, "--advertise-client-urls", url]
        command += ["--listen-peer-urls", f"http://127.0.0.1:{peers[name].target}"]
        command += ["--initial-advertise-peer-urls", peers[name].url]
        command += ["--initial-cluster", ",".join(f"{peer}={relay.url}" for peer, relay in peers.items())]
        super().__init__(name, command, folder)

    def cut_from_peers(self, cut: bool) -> None:
        """Its own connections to the others are known by its id in their first request."""
        found = re.search(r'etcd_server_id\{server_id="(\w+)"', self.metrics()) if cut else None
        mark = f"X-Server-From: {found[1] if found else ''}".encode()
        for peer, relay in self.peers.items():
            relay.drops = (lambda first: cut) if peer == self.name else (lambda first: cut and mark in first)

    def metrics(self) -> str:
        return str(servers.HTTP.open(f"http://127.0.0.1:{self.port}/metrics", timeout=30).read().decode())


class Node(Process):
    def __init__(self, name: str, program: Path, members: list[Member], folder: Path) -> None:
        self.http, self.ops, rpc = (servers.free_port() for _ in range(3))
        self.to_etcd = [Relay(member.port) for member in members]
        # The others are told of another loopback address, where the relay has the same port.
        self.from_nodes = Relay(rpc, ("127.0.0.2", rpc))
        command: list[object] = [program, "serve", folder / "models", "--node-id", name, "--state", folder / name]
        command += ["--etcd", ",".join(relay.url for relay in self.to_etcd), "--cluster-secret-file", folder / "secret"]
        command += ["--http-port", self.http, "--ops-port", self.ops, "--grpc-port", 0, "--rpc-port", rpc]
        command += ["--advertise-host", "127.0.0.2", "--workers", 1, "--memory", "256m"]
        super().__init__(name, command, folder)

    def await_ready(self) -> None:
        deadline = time.monotonic() + servers.START_LIMIT_SECONDS
        while not servers.is_ready(f"http://127.0.0.1:{self.http}"):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{self.name} did not become ready:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.1)

    def targets(self) -> dict[str, str]:
        listing = json.load(servers.HTTP.open(f"http://127.0.0.1:{self.ops}/api/v1/vmodels", timeout=30))
        return {vmodel["name"]: vmodel["target"] for vmodel in listing["vmodels"]}


def start(stack: ExitStack, folder: Path, programs: dict[str, Path]) -> tuple[list[Member], list[Node]]:
    (folder / "secret").write_text(secrets.token_hex(16))
    peers = {f"etcd-{number}": Relay(servers.free_port()) for number in range(3)}
    members, nodes = [], []
    for name in peers:
        members.append(Member(name, peers, folder))
        stack.callback(members[-1].kill)
    for name, program in programs.items():
        nodes.append(Node(name, program, members, folder))
        stack.callback(nodes[-1].kill)
        nodes[-1].await_ready()
    return members, nodes
