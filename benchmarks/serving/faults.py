"""Runs a cluster under traffic, changes and seeded random faults, and checks what its clients have seen.

It fails if an acknowledged change is lost, an answer comes from a model that its name did not mean, or a node's counts
are not its clients'.
"""

import argparse
import json
import random
import signal
import tempfile
import threading
import time
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from http.client import HTTPException
from itertools import count
from pathlib import Path
from urllib.error import HTTPError

import onnx
from onnx import TensorProto, helper

import faults_cluster
import servers
from faults_cluster import Member, Node, Process, Relay
from faults_history import Answer, Change, lag, lost

MODELS = [f"m{number}" for number in range(1, 41)]
VMODELS = ["v0", "v1", "v2"]
RELEASED = "released"
BODY = json.dumps({"inputs": [{"name": "x", "datatype": "FP32", "shape": [1], "data": [1]}]})

# A vmodel switches once its target has loaded, which can take as long as noticing that the target's node is frozen.
LONGEST_LAG_SECONDS = 8
FAULT_SECONDS = (2, 12)


def write_models(folder: Path) -> None:
    """The model mN answers N."""
    folder.mkdir()
    for name in MODELS:
        x, y = (helper.make_tensor_value_info(tensor, TensorProto.FLOAT, [None]) for tensor in "xy")
        factor = helper.make_tensor("factor", TensorProto.FLOAT, [], [int(name[1:])])
        graph = helper.make_graph([helper.make_node("Mul", ["x", "factor"], ["y"])], name, [x], [y], [factor])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        onnx.save(model, folder / f"{name}.onnx")


def send(method: str, port: int, path: str, body: str) -> tuple[int, str]:
    """The status is 0 if there is no reply."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body.encode(), method=method)
    try:
        with servers.HTTP.open(request, timeout=90) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as refusal:
        return refusal.code, refusal.read().decode()
    except (OSError, HTTPException):
        return 0, ""


class Run:
    def __init__(self, members: list[Member], nodes: list[Node], seed: int) -> None:
        self.members, self.nodes, self.seed = members, nodes, seed
        self.stopping = threading.Event()
        self.changes: dict[str, list[Change]] = defaultdict(list)
        self.answers: list[Answer] = []
        self.refusals: Counter[str] = Counter()
        self.problems: list[str] = []
        # Since the node's last start, and by whether they were answers. Its client holds the lock during a request.
        self.replies: dict[str, Counter[bool]] = {node.name: Counter() for node in nodes}
        self.locks = {node.name: threading.Lock() for node in nodes}

    def call(self, node: Node) -> None:
        choices = random.Random(f"{self.seed} {node.name}")
        while not self.stopping.wait(0.01):
            name = choices.choice(choices.choice([MODELS, VMODELS]))
            with self.locks[node.name]:
                start = time.monotonic()
                status, text = send("POST", node.http, f"/v2/models/{name}/infer", BODY)
                self.replies[node.name][status == 200] += status > 0
            if status == 200:
                model = f"m{json.loads(text)['outputs'][0]['data'][0]:.0f}"
                self.answers.append(Answer(node.name, name, model, start, time.monotonic()))
            elif status > 0:
                self.refusals[f"a request to {node.name}: {status} {text[:120]}"] += 1

    def change(self, node: Node, name: str, target: str) -> None:
        start = time.monotonic()
        status, text = send("PUT", node.ops, f"/api/v1/vmodels/{name}", json.dumps({"target": target}))
        if status in (0, 200) or "may or may not" in text:
            self.changes[name].append(Change(name, target, start, time.monotonic(), status == 200))
        if status not in (0, 200):
            self.refusals[f"a change on {node.name}: {status} {text[:70]}"] += 1

    def keep_changing(self, node: Node) -> None:
        """Half of the names are set only once, so that no later change can hide the loss of one."""
        choices = random.Random(f"{self.seed} changes {node.name}")
        for number in count():
            if self.stopping.wait(0.5):
                return
            self.change(
                node, choices.choice([choices.choice(VMODELS), f"{node.name}-{number}"]), choices.choice(MODELS)
            )

    def compare_counts(self, node: Node) -> None:
        with self.locks[node.name]:
            counted = servers.scrape(node.ops, "glasshive_requests_total", "outcome")
            seen = self.replies[node.name]
            if (counted["ok"], counted.total()) != (seen[True], seen.total()):
                self.problems.append(f"{node.name} counts {counted}, and its client has had {seen}")

    def restart(self, node: Node) -> None:
        node.process.wait()
        with self.locks[node.name]:
            self.replies[node.name].clear()
        node.start()
        node.await_ready()

    @contextmanager
    def node_stopped(self, node: Node, how: signal.Signals) -> Iterator[None]:
        self.compare_counts(node)
        node.process.send_signal(how)
        yield
        self.restart(node)

    def check(self) -> dict[str, float]:
        """Returns each node's longest lag."""
        lags: dict[str, float] = defaultdict(float)
        for answer in self.answers:
            is_own = answer.name == answer.model
            seconds = 0 if is_own else lag(answer, self.changes[answer.name])
            lags[answer.node] = max(lags[answer.node], seconds)
            # The release does not catch up while it has lost etcd, so any target that the name once had passes there.
            if seconds == float("inf") or (seconds > LONGEST_LAG_SECONDS and answer.node != RELEASED):
                self.problems.append(f"{answer} is {seconds:.1f} s out of date")
        deadline = time.monotonic() + 30
        while any(node.targets() != self.nodes[0].targets() for node in self.nodes) and time.monotonic() < deadline:
            time.sleep(0.5)
        for node in self.nodes:
            self.compare_counts(node)
            self.problems += [
                f"{node.name} has lost the change of {name}" for name in lost(node.targets(), self.changes)
            ]
            if node.name != RELEASED and "unforeseen" in node.log.read_text():
                self.problems.append(f"{node.name} has logged an unforeseen failure")
        return lags


@contextmanager
def frozen(victim: Process) -> Iterator[None]:
    victim.process.send_signal(signal.SIGSTOP)
    yield
    victim.process.send_signal(signal.SIGCONT)


@contextmanager
def killed(members: list[Member]) -> Iterator[None]:
    for member in members:
        member.kill()
    yield
    for member in members:
        member.start()


@contextmanager
def cut(relays: list[Relay]) -> Iterator[None]:
    for relay in relays:
        relay.drops = lambda first: True
    yield
    for relay in relays:
        relay.drops = lambda first: False


@contextmanager
def cut_from_peers(member: Member) -> Iterator[None]:
    member.cut_from_peers(True)
    yield
    member.cut_from_peers(False)


FAULTS: dict[str, Callable[[Run, Node, Member], AbstractContextManager[None]]] = {
    "{node} is killed": lambda run, node, member: run.node_stopped(node, signal.SIGKILL),
    "{node} is stopped and started": lambda run, node, member: run.node_stopped(node, signal.SIGTERM),
    "{node} is frozen": lambda run, node, member: frozen(node),
    "{node} is cut off from etcd": lambda run, node, member: cut(node.to_etcd),
    "no node reaches {node}": lambda run, node, member: cut([node.from_nodes]),
    "{member} is killed": lambda run, node, member: killed([member]),
    "{member} is frozen": lambda run, node, member: frozen(member),
    "{member} is cut off from its peers": lambda run, node, member: cut_from_peers(member),
    "all of etcd is killed": lambda run, node, member: killed(run.members),
}


def inflict(run: Run, faults: int) -> None:
    """One fault at a time, and every kind before any comes again."""
    choices = random.Random(run.seed)
    kinds: list[str] = []
    for _ in range(faults):
        kinds = kinds or choices.sample(list(FAULTS), len(FAULTS))
        kind, node, member = kinds.pop(), choices.choice(run.nodes), choices.choice(run.members)
        seconds = choices.uniform(*FAULT_SECONDS)
        print(time.strftime("%T"), kind.format(node=node.name, member=member.name), f"for {seconds:.0f} s", flush=True)
        with FAULTS[kind](run, node, member):
            time.sleep(seconds)
        time.sleep(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=Path, required=True, help="the last release's glasshive")
    parser.add_argument("--faults", type=int, default=27)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder for the logs and the data, which then stay")
    options = parser.parse_args()
    servers.build()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="glasshive-faults-")))
        folder.mkdir(exist_ok=True)
        write_models(folder / "models")
        programs = {"a": servers.GLASSHIVE, "b": servers.GLASSHIVE, RELEASED: options.released}
        run = Run(*faults_cluster.start(stack, folder, programs), options.seed)
        for name, node in zip(VMODELS, run.nodes, strict=True):
            run.change(node, name, MODELS[0])
        with ThreadPoolExecutor(2 * len(run.nodes)) as threads:
            clients = [threads.submit(task, node) for task in (run.call, run.keep_changing) for node in run.nodes]
            try:
                inflict(run, options.faults)
            finally:
                run.stopping.set()
        for client in clients:
            client.result()
        lags = run.check()
    acknowledged = sum(change.acknowledged for own in run.changes.values() for change in own)
    print(f"\n{len(run.answers)} answers and {acknowledged} acknowledged changes. Refused:")
    print(*(f"{times:6} {text}" for text, times in run.refusals.most_common()), sep="\n")
    print("The longest lag:", ", ".join(f"{seconds:.1f} s on {node}" for node, seconds in sorted(lags.items())))
    if run.problems:
        raise SystemExit("\n".join([f"{len(run.problems)} problems:", *run.problems[:20]]))
    print("No change is lost, every answer fits its name, and the counts agree.")


if __name__ == "__main__":
    main()
