"""Calls a quick model 100 times a second beside each misbehaviour, with the server in a memory cgroup.

It needs the right to make a cgroup below its own, as root has."""

import argparse
import asyncio
import contextlib
import multiprocessing
import os
import re
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import servers
from misbehaviour import MB, Callers, Misbehaviour, floats_request, write_models
from report import row

WARM_UP_REQUESTS = 10_000


@dataclass
class Scenario:
    title: str
    misbehaviour: Misbehaviour
    flags: tuple[str, ...] = ()
    good_request_bytes: int = 0
    good_rate: int = 100
    open_files: str = "hard"
    environment: dict[str, str] = field(default_factory=dict)


SCENARIOS = {
    "none": Scenario("Nothing", Callers.nothing),
    "endless": Scenario("Two endless runs", Callers.endless_runs, ("--threads", "2")),
    "slow": Scenario("Four slow models", Callers.slow_models, ("--threads", "2")),
    "backlog": Scenario("A backlog of 1 MB requests", Callers.backlog),
    "backlog450": Scenario(
        "The same, with 20 quick requests of 450 KB a second", Callers.backlog, good_request_bytes=450_000, good_rate=20
    ),
    "uploads": Scenario("Uploads that stall", Callers.stalled_uploads),
    "allocation": Scenario("Runs that want 1.6 GB", Callers.allocation),
    "bodies": Scenario("16 callers with 16 MB bodies", Callers.large_bodies),
    "replies": Scenario("The same in binary, with replies as large", Callers.large_replies),
    "storm": Scenario("2,000 cold models at once, room for 100", Callers.cold_storm, ("--memory", "7600k")),
    "connections": Scenario("300 idle connections, 256 open files", Callers.idle_connections, open_files="256"),
    "tmp": Scenario("The temporary folder deleted", Callers.deleted_temporary_folder),
    "cores": Scenario(
        "Four slow models, 2 CPUs of a 64-core node",
        Callers.slow_models,
        environment={"JAVA_OPTS": "-XX:ActiveProcessorCount=64", "GLASSHIVE_CPUS": "2"},
    ),
    "budget": Scenario("Loads within `--memory 6m`", Callers.cold_models_in_turn, ("--memory", "6m")),
}


@dataclass
class Cgroup:
    folder: Path

    def figure(self, files: str, keys: str) -> int:
        """Takes patterns that match the names of both versions of cgroups."""
        text = "".join(file.read_text() for file in self.folder.iterdir() if re.fullmatch(files, file.name))
        return int(re.findall(rf"^(?:{keys}) (\d+)$", text, re.MULTILINE)[0])

    def kills(self) -> int:
        return self.figure("memory.(oom_control|events)", "oom_kill")

    def anonymous_bytes(self) -> int:
        return self.figure("memory.stat", "rss|anon")


@contextlib.contextmanager
def cgroup(limit_megabytes: int) -> Iterator[Cgroup]:
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    parent = f"/sys/fs/cgroup/memory{own['memory']}" if "memory" in own else f"/sys/fs/cgroup{own['']}"
    folder = Path(parent, f"glasshive-{os.getpid()}")
    folder.mkdir()
    try:
        (folder / ("memory.limit_in_bytes" if "memory" in own else "memory.max")).write_text(f"{limit_megabytes}M")
        yield Cgroup(folder)
    finally:
        deadline = time.monotonic() + 10
        while (folder / "cgroup.procs").read_text() and time.monotonic() < deadline:
            time.sleep(0.05)
        folder.rmdir()


def call_steadily(port: int, size: int, count: int, period: float) -> tuple[list[float], int]:
    """Returns the latencies and the lost requests. Each is sent when it is due, and counts from then.

    With a period of 0, each is sent when the one before has been answered."""
    message = floats_request("good", size)
    idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def call(due: float) -> tuple[float, bool]:
        try:
            async with asyncio.timeout(5):
                reader, writer = idle.pop() if idle else await asyncio.open_connection("127.0.0.1", port)
                writer.write(message)
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        except (OSError, asyncio.IncompleteReadError):
            return time.monotonic() - due, False
        idle.append((reader, writer))
        return time.monotonic() - due, head[9:12] == b"200"

    async def call_all() -> list[tuple[float, bool]]:
        start, calls = time.monotonic(), []
        for due in (start + number * period for number in range(count)):
            calls.append(asyncio.create_task(call(due)))
            await (asyncio.sleep(due + period - time.monotonic()) if period else calls[-1])
        return await asyncio.gather(*calls)

    results = asyncio.run(call_all())
    return [latency for latency, _ in results], sum(not answered for _, answered in results)


async def measure(scenario: Scenario, callers: Callers, group: Cgroup, seconds: int) -> list[object]:
    size = scenario.good_request_bytes
    # The steady caller has a process of its own, so that the other callers' Python does not delay it.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(call_steadily, callers.port, size, WARM_UP_REQUESTS // (10 if size else 1), 0).result()
        steady = pool.submit(call_steadily, callers.port, size, seconds * scenario.good_rate, 1 / scenario.good_rate)
        task = asyncio.ensure_future(scenario.misbehaviour(callers))
        peak = 0
        while not steady.done():
            peak = max(peak, group.anonymous_bytes())
            await asyncio.sleep(0.02)
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError, OSError):
        await task
    latencies, lost = steady.result()
    others = ", ".join(f"{count:,} x {status}" for status, count in sorted(callers.statuses.items()))
    milliseconds = [f"{1000 * value:.1f}" for value in np.percentile(latencies, [50, 99, 100])]
    return [lost, *milliseconds, peak // MB, group.kills(), others]


def run(scenario: Scenario, limit: int, folder: Path, options: argparse.Namespace) -> list[object]:
    with cgroup(limit) as group, tempfile.TemporaryDirectory(prefix="glasshive-") as scratch:
        temporary = Path(scratch, "tmp")
        temporary.mkdir()
        enter = f'echo $$ > {group.folder}/cgroup.procs && ulimit -n {scenario.open_files} && exec "$@"'
        serve = [options.command, "serve", folder / "models", "--state", f"{scratch}/state", *scenario.flags]
        ports = ["--grpc-port", "0", "--ops-port", "0", "--http-port"]
        environment = {"TMPDIR": str(temporary)} | scenario.environment
        with servers.running(["bash", "-c", enter, "bash", *serve, *ports], environment) as server:
            callers = Callers(int(server.url.rsplit(":", 1)[1]), temporary)
            try:
                return asyncio.run(measure(scenario, callers, group, options.seconds))
            finally:
                # A drain would wait for the endless runs.
                server.process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"any of {', '.join(SCENARIOS)}; by default all")
    parser.add_argument("--limits", type=int, nargs="+", default=[512, 2048], help="of the cgroups, in MiB")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--command", type=Path, default=servers.LIBRARIES.parent / "bin/glasshive")
    options = parser.parse_args()
    if options.command == parser.get_default("command"):
        servers.build()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    print(row("Beside", "Limit, MiB", "Lost", "p50, ms", "p99", "Worst", "Peak, MiB", "Kills", "The others got"))
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as scratch:
        (Path(scratch) / "models").mkdir()
        write_models(Path(scratch) / "models")
        for scenario in [SCENARIOS[name] for name in options.scenarios or SCENARIOS]:
            for limit in options.limits:
                print(row(scenario.title, limit, *run(scenario, limit, Path(scratch), options)), flush=True)


if __name__ == "__main__":
    main()
