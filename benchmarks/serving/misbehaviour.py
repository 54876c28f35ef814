"""The models and the callers that try to take a server from its other users."""

import asyncio
import json
import shutil
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import models

COLD_MODELS = 2000
MB = 1 << 20


def write_models(folder: Path) -> None:
    def save(name: str, model: onnx.ModelProto, settings: str = "") -> None:
        (folder / name).mkdir()
        onnx.save(model, folder / name / "model.onnx")
        (folder / name / "model.yaml").write_text(f"runtime: onnx\n{settings}")

    def graph(nodes: list[onnx.NodeProto], given: int, giving: int, **weights: np.ndarray) -> onnx.ModelProto:
        x, y = helper.make_tensor_value_info("x", given, None), helper.make_tensor_value_info("y", giving, None)
        constants = [numpy_helper.from_array(values, name) for name, values in weights.items()]
        whole = helper.make_graph(nodes, "graph", [x], [y], constants)
        return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)

    floats, longs = TensorProto.FLOAT, TensorProto.INT64
    value = helper.make_tensor_value_info
    step = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Identity", ["value"], ["next"])],
        "step",
        [value("turn", longs, []), value("go", TensorProto.BOOL, []), value("value", longs, None)],
        [value("again", TensorProto.BOOL, None), value("next", longs, None)],
    )
    loop = helper.make_node("Loop", ["x", "", "x"], ["y"], body=step)
    for name in ("loop", "slow0", "slow1", "slow2", "slow3"):
        save(name, graph([loop], longs, longs), "batching: off")
    rounds = helper.make_node("Loop", ["rounds", "", "count"], ["y"], body=step)
    count = helper.make_node("Size", ["x"], ["count"])
    save("slow_wide", graph([count, rounds], floats, longs, rounds=np.array(200_000)), "batching: off")
    save("good", graph([helper.make_node("ReduceMax", ["x"], ["y"])], floats, floats))
    save("wide", graph([helper.make_node("ReduceMax", ["x"], ["y"])], floats, floats))
    save("echo", graph([helper.make_node("Neg", ["x"], ["y"])], floats, floats))
    expand = [helper.make_node("Expand", ["one", "x"], ["ones"]), helper.make_node("ReduceMax", ["ones"], ["y"])]
    save("expand", graph(expand, longs, floats, one=np.ones(1, "f4")))
    small = models.mlp([4, 8, 3], np.random.default_rng(0))
    for number in range(COLD_MODELS):
        save(f"cold{number}", small)


def request(model: str, datatype: str, shape: list[int], values: str) -> bytes:
    tensor = json.dumps({"name": "x", "datatype": datatype, "shape": shape})
    body = f'{{"inputs":[{tensor[:-1]},"data":[{values}]}}]}}'.encode()
    return f"POST /v2/models/{model}/infer HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def floats_request(model: str, size: int) -> bytes:
    """A JSON request of about this many bytes."""
    count = max(1, size // 8)
    return request(model, "FP32", [1, count], ",".join(["0.12345"] * count))


def binary_request(model: str, size: int) -> bytes:
    tensor = {"name": "x", "datatype": "FP32", "shape": [size // 4], "parameters": {"binary_data_size": size}}
    text = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}})
    lengths = f"Content-Length: {len(text) + size}\r\nInference-Header-Content-Length: {len(text)}"
    return f"POST /v2/models/{model}/infer HTTP/1.1\r\n{lengths}\r\n\r\n{text}".encode() + bytes(size)


def cold_request(number: int) -> bytes:
    return request(f"cold{number % COLD_MODELS}", "FP32", [1, 4], "1,2,3,4")


@dataclass
class Callers:
    """Each method but `call` is one misbehaviour, which goes on until its task is cancelled."""

    port: int
    temporary: Path
    statuses: Counter[str] = field(default_factory=Counter)

    async def call(self, message: bytes) -> str:
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            try:
                # Like most clients, it sends the whole request before it reads.
                view = memoryview(message)
                for start in range(0, len(view), MB):
                    writer.write(view[start : start + MB])
                    await writer.drain()
                status = (await reader.readline())[9:12].decode() or "closed"
            finally:
                writer.transport.abort()
        except OSError:
            status = "closed"
        self.statuses[status] += 1
        return status

    async def _repeat(self, messages: list[bytes], pause_if_refused: float = 0.5) -> None:
        async def caller(message: bytes) -> None:
            while True:
                if await self.call(message) != "200":
                    await asyncio.sleep(pause_if_refused)

        await asyncio.gather(*map(caller, messages))

    async def nothing(self) -> None:
        await asyncio.Future()

    async def endless_runs(self) -> None:
        await self.call(request("loop", "INT64", [1], "1"))
        await self._repeat([request("loop", "INT64", [1], str(2**62))] * 2)

    async def slow_models(self) -> None:
        await self._repeat([request(f"slow{number % 4}", "INT64", [1], "200000") for number in range(8)])

    async def backlog(self) -> None:
        await self._repeat([floats_request("slow_wide", MB)] * 400, pause_if_refused=2)

    async def stalled_uploads(self) -> None:
        sizes = [size for size in (28 * MB, 8 * MB, 2 * MB, MB // 2) for _ in range(9)]
        await self._repeat([floats_request("good", size)[:-1] for size in sizes], pause_if_refused=2)

    async def allocation(self) -> None:
        await self._repeat([request("expand", "INT64", [1], "400000000")] * 2, pause_if_refused=0.1)

    async def large_bodies(self) -> None:
        await self._repeat([floats_request("wide", 16_000_000)] * 16)

    async def large_replies(self) -> None:
        await self._repeat([binary_request("echo", 16_000_000)] * 16)

    async def cold_storm(self) -> None:
        while True:
            await asyncio.gather(*(self.call(cold_request(number)) for number in range(COLD_MODELS)))

    async def idle_connections(self) -> None:
        while True:
            held = [await asyncio.open_connection("127.0.0.1", self.port) for _ in range(300)]
            await self._load_in_turn(20)
            for _, writer in held:
                writer.transport.abort()

    async def deleted_temporary_folder(self) -> None:
        while True:
            shutil.rmtree(self.temporary, ignore_errors=True)
            await self._load_in_turn(20)

    async def cold_models_in_turn(self) -> None:
        while True:
            await self._load_in_turn(100)

    async def _load_in_turn(self, count: int) -> None:
        for _ in range(count):
            await self.call(cold_request(self.statuses.total()))
            await asyncio.sleep(0.02)


Misbehaviour = Callable[[Callers], Awaitable[None]]
