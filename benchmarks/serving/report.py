"""Runs wrk, and formats figures."""

import json
import subprocess
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent


def wrk(script: str, url: str, connections: int, seconds: int, *arguments: object) -> dict[str, float]:
    # By default wrk counts an answer that takes over 2 seconds as an error, and leaves it out of the percentiles.
    load = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
    command = ["wrk", *load, "-s", HERE / script, url, "--", *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    result = json.loads(output.splitlines()[-1])
    if result["errors"] > 0:
        raise SystemExit(f"requests failed, so the rate means nothing:\n{output}")
    return result


def spread(values: list[float], form: str) -> str:
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"
