"""The incidents that the drill stages, each as an operator or a caller would bring it about."""

import asyncio
import contextlib
import json
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp

import drill_models
from drill_models import FAILING, FATAL, SLOW

# The requests a second that a staged model's customer usually sends.
RATE = 20
MEMORY = "100g"
TEAM_SETTINGS = "frameworks:\n  '*': {memory: 3m}\n"


def body(first: float = 1, rows: int = 1, shape: tuple[int, int] | None = None) -> bytes:
    tensor = {"name": "x", "datatype": "FP32", "shape": shape or [rows, 4], "data": [first, 2, 3, 4] * rows}
    return json.dumps({"inputs": [tensor]}).encode()


@dataclass
class Site:
    """The server, as its callers and its operator reach it."""

    session: aiohttp.ClientSession
    url: str
    ops_url: str
    repository: Path
    calls: set["asyncio.Task[None]"] = field(default_factory=set)

    async def infer(self, model: str, content: bytes) -> None:
        with contextlib.suppress(aiohttp.ClientError):
            async with self.session.post(f"{self.url}/v2/models/{model}/infer", data=content) as reply:
                await reply.read()

    def send(self, model: str, content: bytes) -> None:
        call = asyncio.create_task(self.infer(model, content))
        self.calls.add(call)
        call.add_done_callback(self.calls.discard)

    async def control(self, model: str, action: str) -> None:
        async with self.session.post(f"{self.url}/v2/repository/models/{model}/{action}") as reply:
            await reply.read()

    async def ops(self, path: str, method: str = "GET", **content: object) -> Any:
        async with self.session.request(method, f"{self.ops_url}/api/v1/{path}", json=content or None) as reply:
            reply.raise_for_status()
            return await reply.json()


@dataclass
class Customer:
    """Calls its models in turn, at random times."""

    site: Site
    random: random.Random
    name: str
    python: bool
    models: list[str] = field(default_factory=list)
    content: bytes = body()
    rate: float = RATE

    async def call_forever(self) -> None:
        loop = asyncio.get_running_loop()
        due, turn = loop.time(), 0
        while True:
            due += self.random.expovariate(self.rate)
            await asyncio.sleep(due - loop.time())
            turn += 1
            if self.models:
                self.site.send(self.models[turn % len(self.models)], self.content)

    async def deploy(self, kind: str, version: int = 1, settings: str = "", suffix: str = "") -> None:
        folder = self.site.repository / (self.name + suffix)
        drill_models.write(folder / str(version), kind, self.python)
        if settings:
            (folder / "model.yaml").write_text(settings)
        await self.site.control(self.name + suffix, "load")
        self.models = self.models or [self.name]


@dataclass
class Staged:
    """`begin` brings the incident about. A `culprit` of None stands for the server."""

    begin: Callable[[], Awaitable[object]]
    culprit: str | None
    cause: str


# A fault sets up a healthy customer, and afterwards removes what would go on doing harm without that customer.
Fault = Callable[[Customer], AbstractAsyncContextManager[Staged]]


def release(kind: str, cause: str) -> Fault:
    @contextlib.asynccontextmanager
    async def fault(customer: Customer) -> AsyncIterator[Staged]:
        await customer.deploy("good")
        yield Staged(lambda: customer.deploy(kind, version=2), customer.name, cause)

    return fault


def changed_calls(kind: str, cause: str, settings: str = "", **changes: object) -> Fault:
    @contextlib.asynccontextmanager
    async def fault(customer: Customer) -> AsyncIterator[Staged]:
        async def begin() -> None:
            vars(customer).update(changes)

        await customer.deploy(kind, settings=settings)
        yield Staged(begin, customer.name, cause)

    return fault


@contextlib.asynccontextmanager
async def flood(customer: Customer) -> AsyncIterator[Staged]:
    async def begin() -> None:
        customer.rate *= 25

    customer.python, customer.content = False, body(5000)
    await customer.deploy("looping", settings="batching: off\ntimeout: 1s")
    yield Staged(begin, customer.name, "traffic_surge")


@contextlib.asynccontextmanager
async def switch(customer: Customer) -> AsyncIterator[Staged]:
    alias = f"{customer.name}-live"
    await customer.deploy("good")
    await customer.deploy("failing", suffix="-next")
    await customer.site.ops(f"vmodels/{alias}", "PUT", target=customer.name)
    customer.models = [alias]
    target = f"{customer.name}-next"
    yield Staged(lambda: customer.site.ops(f"vmodels/{alias}", "PUT", target=target), target, "new_version")


@contextlib.asynccontextmanager
async def batch_delay(customer: Customer) -> AsyncIterator[Staged]:
    customer.python = False
    await customer.deploy("good")

    async def begin() -> None:
        (customer.site.repository / customer.name / "model.yaml").write_text("max_batch_delay: 100ms")
        await customer.site.control(customer.name, "load")

    yield Staged(begin, customer.name, "batch_delay")


@contextlib.asynccontextmanager
async def unloaded(customer: Customer) -> AsyncIterator[Staged]:
    await customer.deploy("good")
    yield Staged(lambda: customer.site.control(customer.name, "unload"), customer.name, "unloaded")


def unusable(cause: str, content: bytes | None, settings: str) -> Fault:
    """The customer starts to call a model that has never been loaded."""

    @contextlib.asynccontextmanager
    async def fault(customer: Customer) -> AsyncIterator[Staged]:
        async def begin() -> None:
            folder = customer.site.repository / customer.name
            folder.mkdir()
            (folder / "model.onnx").write_bytes(content or drill_models.network("good").SerializeToString())
            (folder / "model.yaml").write_text(settings)
            await customer.site.control(customer.name, "load")
            customer.models = [customer.name]

        yield Staged(begin, customer.name, cause)

    return fault


@contextlib.asynccontextmanager
async def typo(customer: Customer) -> AsyncIterator[Staged]:
    async def begin() -> None:
        customer.models = [customer.name + "x"]

    await customer.deploy("good")
    yield Staged(begin, customer.name + "x", "unknown_model")


@contextlib.asynccontextmanager
async def memory(customer: Customer) -> AsyncIterator[Staged]:
    """Two of the three large models fit in the budget."""
    names = [f"{customer.name}-{number}" for number in range(3)]

    async def begin() -> None:
        await customer.deploy("good", settings="memory: 40g", suffix="-2")
        customer.models = names

    customer.python = False
    await customer.deploy("good")
    await customer.deploy("good", settings="memory: 40g", suffix="-0")
    await customer.deploy("good", settings="memory: 40g", suffix="-1")
    yield Staged(begin, None, "memory_pressure")
    customer.models = []
    for name in names:
        await customer.site.control(name, "unload")


@contextlib.asynccontextmanager
async def quota(customer: Customer) -> AsyncIterator[Staged]:
    """A team, whose quota holds one model, starts to try candidates beside its main model."""
    site, url = customer.site, f"{customer.site.ops_url}/api/v1/frameworks"
    drill_models.write(site.repository / f"_{customer.name}", "good", python=False)
    (site.repository / f"_{customer.name}/model.yaml").write_text("memory: 2m")
    candidates = [f"{customer.name}-{number}" for number in range(3)]
    subscribe = {"type": "SUBSCRIBE", "subscribe": {"name": customer.name, "failover_timeout_seconds": 0}}
    async with site.session.post(url, json=subscribe, timeout=aiohttp.ClientTimeout()) as stream:
        framework = json.loads(await stream.content.readline())["subscribed"]["framework_id"]
        headers = {"Glasshive-Stream-Id": stream.headers["Glasshive-Stream-Id"]}
        for name in [customer.name, *candidates]:
            model = {"name": name, "path": f"_{customer.name}"}
            call = {"type": "REGISTER_MODEL", "framework_id": framework, "register_model": model}
            (await site.session.post(url, json=call, headers=headers)).raise_for_status()

        async def begin() -> None:
            customer.models = [name for candidate in candidates for name in (customer.name, candidate)]

        customer.models = [customer.name]
        yield Staged(begin, customer.name, "quota")
        customer.models = []


FAULTS: dict[str, Fault] = {
    "failing_version": release("failing", "new_version"),
    "other_inputs": release("other_inputs", "new_version"),
    "slower_version": release("slower", "new_version"),
    "nan_version": release("nan", "non_finite_outputs"),
    "switch": switch,
    "flood": flood,
    "memory": memory,
    "quota": quota,
    "typo": typo,
    "wrong_shape": changed_calls("good", "invalid_requests", content=body(shape=(1, 5))),
    "failing_inputs": changed_calls("checking", "runtime_errors", content=body(FAILING)),
    "slow_inputs": changed_calls("looping", "compute", content=body(SLOW)),
    "fatal_inputs": changed_calls("crashing", "worker_crashes", content=body(FATAL)),
    "large_requests": changed_calls("good", "large_payloads", content=body(rows=150_000), rate=8),
    "over_rate": changed_calls("good", "rejected", settings=f"max_rate: {1.5 * RATE}", rate=2.4 * RATE),
    "batch_delay": batch_delay,
    "unloaded": unloaded,
    "broken_file": unusable("load_failed", b"truncated", ""),
    "too_large": unusable("unplaceable", None, "memory: 200g"),
}
