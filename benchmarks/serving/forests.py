"""Measures forests: their scoring, Zipf traffic over many, the memory that they take, and cold requests."""

import argparse
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median
from urllib.request import Request

import numpy as np

import forest_models
import servers
from forest_models import LARGE, MEDIUM, SMALL
from report import spread, wrk
from scale import CONNECTIONS, MANY, MB, ask
from servers import Server

# A peer cannot hold 10,000 of these models in this much memory, so it gets the most popular ones.
PEERS_MODELS = 300
WARM_UP_SECONDS = 25


def first_request(trained: Path) -> bytes:
    return (trained / "requests.jsonl").read_bytes().splitlines()[0]


def load_all(server: Server, count: int, body: bytes) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda first: ask(server, range(first, count, 4), body), range(4)))


def mlserver(repository: Path, workers: int = 0) -> AbstractContextManager[Server]:
    """With one thread for the model's library and nothing optional, since it shares two cores with wrk."""
    settings = {"host": "127.0.0.1", "grpc_port": servers.free_port(), "metrics_endpoint": None}
    settings |= {"parallel_workers": workers, "debug": False, "gzip_enabled": False}
    (repository / "settings.json").write_text(json.dumps(settings))
    command = ["sh", "-c", 'cd "$0" && MLSERVER_HTTP_PORT=$1 exec mlserver start "$0" 2>/dev/null', repository]
    return servers.running(command, {"OMP_NUM_THREADS": "1"})


def check_same_answers(all_three: list[Server], requests: Path) -> None:
    headers = {"Content-Type": "application/json"}
    for number, body in enumerate(requests.read_bytes().splitlines()[:PEERS_MODELS]):
        ours, *others = [
            json.load(servers.HTTP.open(Request(server.infer_url(f"m{number}"), body, headers)))["outputs"][-1]
            for server in all_three
        ]
        for theirs in others:
            np.testing.assert_allclose(ours["data"], theirs["data"], atol=1e-5)


def scoring(models: Path, _scratch: Path, _options: argparse.Namespace) -> None:
    java = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else Path("java")
    # The options of the server's launcher that bear on speed.
    flags = "-XX:+UseSerialGC -Xmn32m -XX:MaxInlineLevel=5 -XX:InlineSmallCode=500 -XX:FreqInlineSize=100".split()
    folders = [forest_models.train(models, size) for size in (SMALL, MEDIUM, LARGE)]
    source = servers.CEILING.with_name("Scoring.java")
    subprocess.run([java, *flags, "--class-path", servers.LIBRARIES / "*", source, *folders], check=True)


def traffic(models: Path, scratch: Path, options: argparse.Namespace) -> None:
    trained = forest_models.train(models, MEDIUM)
    requests = trained / "requests.jsonl"
    with (
        servers.glasshive(forest_models.link(trained, scratch / "ours", MANY, "ubj")) as ours,
        servers.baseline(forest_models.link(trained, scratch / "fastapi", PEERS_MODELS, "onnx")) as fastapi,
        mlserver(forest_models.link_for_mlserver(trained, scratch / "mlserver", PEERS_MODELS)) as peer,
    ):

        def rate(server: Server, among: int, seconds: int = options.seconds) -> float:
            return float(wrk("zipf.lua", server.url, CONNECTIONS, seconds, requests, among)["rate"])

        load_all(ours, MANY, first_request(trained))
        check_same_answers([ours, fastapi, peer], requests)
        rate(ours, MANY, WARM_UP_SECONDS)
        cases = [(ours, MANY), (ours, 1), (fastapi, PEERS_MODELS), (peer, PEERS_MODELS)]
        rounds = [[rate(*case) for case in cases] for _ in range(1 + options.rounds)][1:]
        print(f"Zipf over {MANY:,} forests: {spread([rates[0] for rates in rounds], ',.0f')} req/s")
        for index, other in enumerate(["one forest", "FastAPI with ONNX Runtime", "MLServer"], 1):
            ratios = [rates[0] / rates[index] for rates in rounds]
            print(f"  {spread(ratios, '.2f')} times {other}, at {median(rates[index] for rates in rounds):,.0f}")
        print(f"  RSS afterwards: {ours.rss_bytes() / MB:,.0f} MB", flush=True)


def memory(models: Path, scratch: Path, _options: argparse.Namespace) -> None:
    for size, count, extension in (MEDIUM, MANY, "ubj"), (SMALL, 10 * MANY, "ubj"), (MEDIUM, MANY // 10, "onnx"):
        trained = forest_models.train(models, size)
        repository = forest_models.link(trained, scratch / f"{size.trees}-{extension}", count, extension)
        body = first_request(trained)
        if extension == "onnx":
            body = body.replace(b"predict_proba", b"probabilities")
            for file in list(repository.iterdir()):
                (repository / file.stem).mkdir()
                (repository / file.stem / "model.yaml").write_text("runtime: onnx")
                file.rename(repository / file.stem / "model.onnx")
        port = servers.free_port()
        with servers.glasshive(repository, ops_port=port) as server:
            idle = server.rss_bytes()
            load_all(server, count, body)
            loaded = servers.scrape(port, "glasshive_models_loaded", "").total()
            print(
                f"{loaded:,.0f} of {size.trees} trees, in {'ONNX Runtime' if extension == 'onnx' else 'the server'}: "
                f"{server.rss_bytes() / MB:,.0f} MB of RSS with the worker, {server.peak_rss_megabytes():,.0f} at the peak, "
                f"{idle / MB:,.0f} before any was loaded",
                flush=True,
            )


def cold(models: Path, scratch: Path, _options: argparse.Namespace) -> None:
    trained = forest_models.train(models, MEDIUM)
    for extension, output in ("ubj", b"predict_proba"), ("json", b"predict_proba"), ("onnx", b"probabilities"):
        repository = forest_models.link(trained, scratch / f"cold-{extension}", 3000, extension)
        with servers.glasshive(repository) as server:
            seconds = ask(server, range(3000), first_request(trained).replace(b"predict_proba", output))
        print(
            f"A cold .{extension} answers in {1e3 * median(seconds):.1f} ms at the median; "
            f"the first in {1e3 * seconds[0]:.0f} ms, and the first 200 in {1e3 * median(seconds[:200]):.1f} ms",
            flush=True,
        )


def main() -> None:
    parts = {part.__name__: part for part in (scoring, traffic, memory, cold)}
    parser = argparse.ArgumentParser(prog="benchmarks/forests", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=int, default=3, help="of each run of wrk (default: 3)")
    parser.add_argument("--rounds", type=int, default=7, help="runs of wrk for each server (default: 7)")
    parser.add_argument("--models", type=Path, help="a folder that keeps the trained models for the next run")
    options = parser.parse_args()

    servers.build()
    # Beside the models, since a link cannot cross file systems.
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-", dir=options.models) as name:
        for part in options.parts:
            parts[part](options.models or Path(name), Path(name), options)


if __name__ == "__main__":
    main()
