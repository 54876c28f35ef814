"""What a new user measures first: the start, one repeated body, and the server that they have today."""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.request import Request

import numpy as np

import servers
from forests import mlserver
from report import spread, wrk
from servers import Server

CONNECTIONS = 64
STARTS = 5
CLIMB_SECONDS = 25
# MLServer is tried with each of these, and keeps the fastest.
MLSERVER_BATCHING: list[dict[str, float]] = [{}, {"max_batch_size": 64, "max_batch_time": 0.005}]


def rate(server: Server, model: str, requests: Path, seconds: int) -> float:
    return float(wrk("requests.lua", server.infer_url(model), CONNECTIONS, seconds, requests)["rate"])


def climb(folder: Path) -> None:
    """Loads a server from the moment that it is ready, in runs of one second."""
    at_five, until_most = [], []
    for _ in range(STARTS):
        with servers.glasshive(folder) as server:
            rates = {}
            for _ in range(CLIMB_SECONDS):
                middle = time.monotonic() - server.started + 0.5
                rates[middle] = rate(server, "iris", folder / "iris.jsonl", 1)
        peak = median(list(rates.values())[-5:])
        at_five.append(float(np.interp(5, list(rates), list(rates.values()))) / peak)
        until_most.append(min(second for second, measured in rates.items() if measured >= 0.8 * peak))
    print(
        f"5 s after the start: {spread(at_five, '.2f')} of the peak rate; 80% after {spread(until_most, '.1f')} s",
        flush=True,
    )


def repeated_body(folder: Path, options: argparse.Namespace) -> None:
    """Each kind of traffic has a server to itself, so that varied rows earn the other no trust."""
    with servers.glasshive(folder) as varied, servers.glasshive(folder) as repeated:
        for model in ("iris", "wide-mlp"):
            rows, one_row = folder / f"{model}.jsonl", folder / f"{model}.body"
            one_row.write_bytes(rows.read_bytes().splitlines()[0])
            rate(varied, model, rows, 15)
            rate(repeated, model, one_row, 15)
            ratios = [
                rate(repeated, model, one_row, options.seconds) / rate(varied, model, rows, options.seconds)
                for _ in range(options.rounds)
            ]
            print(f"{model}, one body repeated: {spread(ratios, '.2f')} of the rate of varied ones", flush=True)


def against_mlserver(ours: Server, file: Path, requests: Path, options: argparse.Namespace) -> None:
    model = requests.stem
    body = requests.read_bytes().splitlines()[0]
    results = []
    for batching in MLSERVER_BATCHING:
        with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as name:
            folder = Path(name, model)
            folder.mkdir()
            shutil.copy(servers.HERE / "mlserver_onnx.py", folder)
            settings = {"name": model, "implementation": "mlserver_onnx.OnnxModel", "parameters": {"uri": str(file)}}
            (folder / "model-settings.json").write_text(json.dumps(settings | batching))
            with mlserver(Path(name)) as theirs:
                answers = [
                    json.load(
                        servers.HTTP.open(Request(server.infer_url(model), body, {"Content-Type": "application/json"}))
                    )["outputs"][-1]["data"]
                    for server in (ours, theirs)
                ]
                np.testing.assert_allclose(answers[0], answers[1], rtol=1e-4, atol=1e-5)
                rate(theirs, model, requests, 2)
                results.append(
                    [
                        rate(ours, model, requests, options.seconds) / rate(theirs, model, requests, options.seconds)
                        for _ in range(options.rounds)
                    ]
                )
    print(f"{model}: {spread(min(results, key=median), '.1f')} times MLServer's rate", flush=True)
