"""Stages seeded random incidents among many models under Zipf traffic, and checks what the server lists.

The part `incidents` counts how often the right model and cause come first. `quiet` counts false alarms, and `scale` times
the list with 100,000 used models."""

import argparse
import asyncio
import contextlib
import itertools
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

import drill_models
import servers
from drill_faults import FAULTS, MEMORY, TEAM_SETTINGS, Customer, Site, Staged, body
from report import row, spread

WARM_UP_SECONDS = 20
# An incident must be listed within 10 s of its 20th affected request, and those take about a second.
VERDICT_SECONDS = 11
PAIR_SHARE = 0.3


@dataclass
class Trial:
    """One incident with its customer, which calls healthily for as long as the round before lasts."""

    fault: str
    staged: Staged
    listed_after: float | None = None

    def matches(self, incident: Any) -> bool:
        return (incident["model"], incident["cause"]) == (self.staged.culprit, self.staged.cause)


@contextlib.asynccontextmanager
async def running(task: Any) -> AsyncIterator[None]:
    started = asyncio.create_task(task)
    try:
        yield
    finally:
        started.cancel()


@contextlib.asynccontextmanager
async def site_with(count: int, options: argparse.Namespace) -> AsyncIterator[Site]:
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as scratch:
        repository, ops_port = Path(scratch, "models"), servers.free_port()
        repository.mkdir()
        (repository / "glasshive.yaml").write_text(TEAM_SETTINGS)
        for part in range(0, count, 50_000):
            # A file can have only so many links.
            Path(scratch, str(part)).mkdir()
            drill_models.write_population(repository, range(part, min(count, part + 50_000)), Path(scratch, str(part)))
        serve = [options.command, "serve", repository, "--state", f"{scratch}/state", "--memory", MEMORY]
        serve += ["--python", sys.executable]
        with servers.running([*serve, "--grpc-port", "0", "--ops-port", str(ops_port), "--http-port"], {}) as server:
            async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
                site = Site(session, server.url, f"http://127.0.0.1:{ops_port}", repository)
                yield site
                await asyncio.gather(*site.calls)


async def call_by_zipf(site: Site, options: argparse.Namespace) -> None:
    chance, loop, content = random.Random(options.seed), asyncio.get_running_loop(), body()
    weights = list(itertools.accumulate(1 / rank for rank in range(1, options.models + 1)))
    due = loop.time()
    while True:
        due += chance.expovariate(options.rate)
        await asyncio.sleep(due - loop.time())
        site.send(f"m{chance.choices(range(options.models), cum_weights=weights)[0]}", content)


def plan(chance: random.Random, options: argparse.Namespace) -> list[list[str]]:
    """Returns the faults of each round. Every fault comes up equally often, and none twice in neighbouring rounds."""
    rounds: list[list[str]] = [[]]
    deck: list[str] = []
    while (left := options.incidents - sum(map(len, rounds))) > 0:
        rounds.append([])
        for _ in range(min(left, 2 if chance.random() < PAIR_SHARE else 1)):
            deck = deck or chance.sample(options.faults, len(options.faults))
            fault = next((name for name in deck if name not in rounds[-2] + rounds[-1]), deck[0])
            deck.remove(fault)
            rounds[-1].append(fault)
    return rounds[1:]


async def judge(site: Site, trials: list[Trial], earlier: list[Trial]) -> list[Any]:
    """Returns the ongoing incidents when the time is up, without those of earlier rounds that have not ended yet."""
    await asyncio.gather(*(trial.staged.begin() for trial in trials))
    start = time.monotonic()
    while True:
        await asyncio.sleep(0.5)
        ongoing = [incident for incident in (await site.ops("incidents"))["incidents"] if incident["ongoing"]]
        for trial in trials:
            if trial.listed_after is None and any(map(trial.matches, ongoing)):
                trial.listed_after = time.monotonic() - start
        if time.monotonic() - start >= VERDICT_SECONDS:
            return [
                incident
                for incident in ongoing
                if any(trial.matches(incident) for trial in trials)
                or not any(trial.matches(incident) for trial in earlier)
            ]


async def incidents(options: argparse.Namespace) -> None:
    chance, numbers = random.Random(options.seed), itertools.count()
    right: dict[str, list[bool]] = defaultdict(list)
    done: list[Trial] = []
    extras = set()
    async with site_with(options.models, options) as site, running(call_by_zipf(site, options)):

        async def prepare(faults: list[str]) -> tuple[contextlib.AsyncExitStack, list[Trial]]:
            stack, trials = contextlib.AsyncExitStack(), []
            for fault in faults:
                customer = Customer(site, random.Random(chance.random()), f"c{next(numbers)}", chance.random() < 0.3)
                await stack.enter_async_context(running(customer.call_forever()))
                trials.append(Trial(fault, await stack.enter_async_context(FAULTS[fault](customer))))
            return stack, trials

        rounds = plan(chance, options)
        stack, trials = await prepare(rounds[0])
        await asyncio.sleep(WARM_UP_SECONDS)
        for following in [*rounds[1:], []]:
            upcoming = await prepare(following)
            listed = await judge(site, trials, done)
            await stack.aclose()
            for trial in trials:
                right[trial.fault].append(any(map(trial.matches, listed[: len(trials)])))
            wrong = [incident for incident in listed if not any(trial.matches(incident) for trial in trials)]
            extras |= {(incident["model"], incident["since"]) for incident in wrong}
            if wrong or not all(right[trial.fault][-1] for trial in trials):
                print("Staged", [(trial.fault, trial.staged.culprit) for trial in trials], "and found:")
                for incident in listed:
                    print(" ", *(incident[key] for key in ("model", "cause", "since", "affected_requests", "evidence")))
            done += trials
            stack, trials = upcoming
    print(row("Fault", "Staged", "Right and first", "Listed after, s"), "|---" * 4 + "|", sep="\n")
    for fault, results in sorted(right.items()):
        delays = [trial.listed_after for trial in done if trial.fault == fault and trial.listed_after is not None]
        print(row(fault, len(results), sum(results), spread(delays, ".1f") if delays else "-"))
    print(f"Right and first: {sum(map(sum, right.values()))} of {len(done)}. Incidents besides: {len(extras)}.")


async def quiet(options: argparse.Namespace) -> None:
    async with site_with(options.models, options) as site, running(call_by_zipf(site, options)):
        await asyncio.sleep(60 * options.minutes)
        found = (await site.ops("incidents"))["incidents"]
    for incident in found:
        print(*(incident[key] for key in ("model", "cause", "since", "until", "affected_requests", "evidence")))
    print(f"False alarms in {options.minutes} quiet minutes: {len(found)}.")


async def scale(options: argparse.Namespace) -> None:
    count, content = 10 * options.models, body()
    async with site_with(count, options) as site:

        async def call_each(first: int) -> None:
            for number in range(first, count, 16):
                await site.infer(f"m{number}", content)

        await asyncio.gather(*map(call_each, range(16)))
        for path in ("incidents", "models?by=impact"):
            times = []
            for _ in range(9):
                start = time.perf_counter()
                await site.ops(path)
                times.append(1000 * (time.perf_counter() - start))
            print(f"{path}, with {count:,} used: {spread(times, '.0f')} ms")


def main() -> None:
    parts = {part.__name__: part for part in (incidents, quiet, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--models", type=int, default=10_000)
    parser.add_argument("--rate", type=int, default=300, help="of the Zipf traffic, in requests a second")
    parser.add_argument("--incidents", type=int, default=100)
    parser.add_argument("--minutes", type=int, default=30, help="of the quiet part")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--command", type=Path, default=servers.GLASSHIVE)
    options = parser.parse_args()
    if options.command == servers.GLASSHIVE:
        servers.build()
    for part in options.parts:
        asyncio.run(parts[part](options))


if __name__ == "__main__":
    main()
