"""A load generator that leaves the cores to the server: raw sockets, and no JIT compiler to warm up."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

import uvloop

from servers import Server

# Until the queue has filled.
SETTLING_SECONDS = 2
Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Load:
    """Its methods give the successful replies a second."""

    def __init__(self, server: Server, model: str, body: bytes) -> None:
        self.port = int(server.url.rsplit(":", 1)[1])
        self.request = f"POST /v2/models/{model}/infer HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        self.idle: list[Connection] = []
        self.successes: list[float] = []

    def closed_loop(self, connections: int, seconds: int) -> float:
        async def keep_sending(end: float) -> None:
            while time.monotonic() < end:
                await self.send()

        async def run(end: float) -> None:
            await asyncio.gather(*(keep_sending(end) for _ in range(connections)))

        return self.measure(run, seconds)

    def at_rate(self, rate: float, seconds: int) -> float:
        async def run(end: float) -> None:
            due = time.monotonic()
            async with asyncio.TaskGroup() as tasks:
                while due < end:
                    await asyncio.sleep(0.005)
                    while due < time.monotonic():
                        tasks.create_task(self.send())
                        due += 1 / rate

        return self.measure(run, seconds)

    def measure(self, run: Callable[[float], Awaitable[None]], seconds: int) -> float:
        start = time.monotonic() + SETTLING_SECONDS

        async def run_and_close() -> None:
            await run(start + seconds)
            while self.idle:
                self.idle.pop()[1].close()

        uvloop.run(run_and_close())
        return sum(start <= moment < start + seconds for moment in self.successes) / seconds

    async def send(self) -> None:
        reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(self.request)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if head.startswith(b"HTTP/1.1 200"):
            self.successes.append(time.monotonic())
        self.idle.append((reader, writer))
