"""Rolls out good and bad versions of trained models on a real server, and measures what shadowing costs the callers."""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import aiohttp
import numpy as np
import onnx
import xgboost

import models
import servers
from drill_faults import Site
from report import row, spread

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.random((4000, 4))
WIDE = [4, 1024, 1024, 1024, 3]
ROLLOUT_LIMIT_SECONDS = 120
PYTHON_CLASS = """import random, time
class Model:
    def predict(self, inputs):
        if random.random() < {errors}: raise ValueError("a category is unknown")
        time.sleep({seconds})
        return {{"y": inputs["x"]}}
"""


def write_forest(folder: Path, seed: int, column: int) -> None:
    sample = np.random.default_rng(seed).choice(ROWS, 3000)
    xgboost.XGBClassifier(n_estimators=50).fit(sample, sample[:, 0] > sample[:, column]).save_model(
        folder / "model.ubj"
    )


def write(folder: Path, kind: str) -> None:
    folder.mkdir(parents=True)
    classes = {"class": (0, 0.002), "5% errors": (0.05, 0.002), "twice as slow": (0, 0.005), "always fails": (1, 0)}
    if kind in classes:
        (folder / "model.py").write_text(PYTHON_CLASS.format(errors=classes[kind][0], seconds=classes[kind][1]))
    elif kind == "network":
        onnx.save(models.mlp(WIDE, np.random.default_rng(0)), folder / "model.onnx")
    else:
        write_forest(folder, *{"forest": (0, 1), "retrained": (1, 1), "wrong column": (1, 2)}[kind])


async def call(site: Site, name: str) -> tuple[int, float]:
    tensor = {"name": "x", "datatype": "FP32", "shape": [2, 4], "data": RANDOM.choice(ROWS, 2).ravel().tolist()}
    content, start = json.dumps({"inputs": [tensor]}), time.perf_counter()
    async with site.session.post(f"{site.url}/v2/models/{name}/infer", data=content) as reply:
        await reply.read()
        return reply.status, time.perf_counter() - start


async def release(site: Site, name: str, old: str, new: str, plan: str) -> None:
    write(site.repository / name / "1", old)
    (site.repository / name / "model.yaml").write_text(f"rollout: {plan}")
    await site.control(name, "load")
    write(site.repository / name / "2", new)
    await site.control(name, "load")
    await asyncio.sleep(0.5)


async def decisions(site: Site, options: argparse.Namespace) -> None:
    print(row("Old", "New", "Ends as", "Errors that reached callers", "The last reason"), "|---" * 5 + "|", sep="\n")
    cases = [("forest", "retrained"), ("forest", "wrong column"), ("network", "network"), ("class", "class")]
    cases += [("class", "5% errors"), ("class", "twice as slow"), ("class", "always fails")]
    for number, (old, new) in enumerate(cases):
        ends: Counter[str] = Counter()
        errors = []
        for attempt in range(options.rollouts):
            name, statuses = f"d{number}-{attempt}", Counter[int]()
            await release(site, name, old, new, "{max_disagreement: 5%}")
            deadline = time.monotonic() + ROLLOUT_LIMIT_SECONDS
            while (rollout := await site.ops(f"rollouts/{name}"))["state"] in ("shadow", "canary"):
                if time.monotonic() > deadline:
                    break
                statuses.update([(await call(site, name))[0] for _ in range(50)])
            ends[rollout["state"]] += 1
            errors.append(statuses.total() - statuses[200])
        print(row(old, new, ", ".join(f"{count} {state}" for state, count in ends.items()), errors, rollout["reason"]))


async def latencies(site: Site, name: str, options: argparse.Namespace) -> list[float]:
    """Calls at random times, so that a caller can arrive while a shadow runs."""
    calls = []
    for gap in RANDOM.exponential(1 / options.rate, options.rate * options.seconds):
        await asyncio.sleep(gap)
        calls.append(asyncio.create_task(call(site, name)))
    return [seconds for _, seconds in await asyncio.gather(*calls)]


async def cost(site: Site, options: argparse.Namespace) -> None:
    print(
        row("Model", "Median alone, ms", "Median with shadows", "p99 with shadows", "Shed"), "|---" * 5 + "|", sep="\n"
    )
    for kind in ("forest", "network", "class"):
        await release(site, kind, kind, kind, "{shadow: 1000000}")
        await latencies(site, kind, options)
        found = defaultdict(list)
        for _ in range(options.rounds):
            # A request that names its version is not shadowed.
            alone, shadowed = [await latencies(site, name, options) for name in (f"{kind}/versions/1", kind)]
            found["alone"].append(1000 * statistics.median(alone))
            for share in (0.5, 0.99):
                found[str(share)].append(float(np.quantile(shadowed, share) / np.quantile(alone, share)))
        comparison = (await site.ops(f"rollouts/{kind}"))["comparison"]
        shed = comparison["shed"] / (comparison["shed"] + comparison["shadow"]["to"]["requests"])
        print(row(kind, *(spread(found[key], ".2f") for key in ("alone", "0.5", "0.99")), f"{shed:.0%}"))


async def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as scratch:
        repository, ops_port = Path(scratch), servers.free_port()
        with servers.glasshive(repository, "--python", sys.executable, ops_port=ops_port) as server:
            async with aiohttp.ClientSession() as session:
                site = Site(session, server.url, f"http://127.0.0.1:{ops_port}", repository)
                for part in options.parts:
                    await {"decisions": decisions, "cost": cost}[part](site, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=["decisions", "cost"], default=["decisions", "cost"])
    parser.add_argument("--rollouts", type=int, default=3, help="of each kind")
    parser.add_argument("--rate", type=int, default=150, help="of the callers whose latency is measured")
    parser.add_argument("--seconds", type=int, default=4, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    servers.build()
    asyncio.run(run(options))


if __name__ == "__main__":
    main()
