"""Starts and stops the servers, on loopback."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
GLASSHIVE = HERE.parents[1] / "glasshive"
LIBRARIES = HERE.parents[1] / "cli/target/glasshive/lib"
CEILING = HERE.parent / "src/test/java/dev/glasshive/benchmarks/Ceiling.java"
START_LIMIT_SECONDS = 60
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    started: float
    ready_seconds: float

    def infer_url(self, model: str) -> str:
        return f"{self.url}/v2/models/{model}/infer"

    def pids(self) -> list[int]:
        """The process, and then its children."""
        listings = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [self.process.pid, *(int(pid) for listing in listings for pid in listing.read_text().split())]

    def rss_bytes(self) -> int:
        return sum(status_bytes(pid, "VmRSS") for pid in self.pids())

    def peak_rss_megabytes(self) -> float:
        return sum(status_bytes(pid, "VmHWM") for pid in self.pids()) / 1e6

    def cpu_seconds(self) -> float:
        fields = [Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split() for pid in self.pids()]
        return sum(int(stat[11]) + int(stat[12]) for stat in fields) / os.sysconf("SC_CLK_TCK")

    def descriptors(self) -> int:
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in self.pids())

    def threads(self) -> int:
        """Without the JIT compiler's, which come and go."""
        names = [name for pid in self.pids() for name in Path(f"/proc/{pid}/task").glob("*/comm")]
        return sum("CompilerThre" not in name.read_text() for name in names)


def status_bytes(pid: int, key: str) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0])


def build() -> None:
    subprocess.run([GLASSHIVE, "--version"], check=True)


@contextmanager
def glasshive(
    models: Path, *flags: str, grpc_port: int = 0, ops_port: int = 0, environment: dict[str, str] | None = None
) -> Iterator[Server]:
    ports = ["--grpc-port", str(grpc_port), "--ops-port", str(ops_port), "--http-port"]
    with (
        tempfile.TemporaryDirectory(prefix="glasshive-state-") as state,
        running([GLASSHIVE, "serve", models, *flags, *ports], {"XDG_STATE_HOME": state} | (environment or {})) as server,
    ):
        yield server


def ceiling(model: Path) -> AbstractContextManager[Server]:
    java = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java"
    options = "-XX:+UseSerialGC -Xms80m -Xmn32m -Dio.netty.leakDetection.level=disabled".split()
    return running([java, *options, "--class-path", LIBRARIES / "*", CEILING, model], {})


def scrape(ops_port: int, family: str, label: str, **labels: str) -> Counter[str]:
    """A family's sums, by the values of one label, over the series that have the other labels."""
    sums: Counter[str] = Counter()
    for line in HTTP.open(f"http://127.0.0.1:{ops_port}/metrics").read().decode().splitlines():
        if re.match(family + "[{ ]", line):
            found = dict(re.findall(r'(\w+)="([^"]*)"', line))
            if labels.items() <= found.items():
                sums[found.get(label, "")] += float(line.rsplit(" ", 1)[1])
    return +sums


def baseline(models: Path) -> AbstractContextManager[Server]:
    options = "--workers 2 --loop uvloop --http httptools --no-access-log --log-level warning --port".split()
    return running([sys.executable, "-m", "uvicorn", "baseline:app", "--app-dir", HERE, *options], {"MODELS": str(models)})


@contextmanager
def running(command_before_port: list, environment: dict[str, str]) -> Iterator[Server]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    start = time.monotonic()
    with subprocess.Popen(
        [*command_before_port, str(port)], env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as process:
        try:
            while not is_ready(url):
                if process.poll() is not None or time.monotonic() - start > START_LIMIT_SECONDS:
                    raise SystemExit(f"{command_before_port[0]} did not become ready")
                time.sleep(0.01)
            yield Server(process, url, start, time.monotonic() - start)
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_ready(url: str) -> bool:
    try:
        HTTP.open(f"{url}/v2/health/ready", timeout=START_LIMIT_SECONDS).close()
        return True
    except OSError:
        return False
