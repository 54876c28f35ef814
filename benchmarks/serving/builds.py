"""Compares the rates of this build with those of another, in rounds that alternate between the two."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

import onnx

import models
import servers
from report import row, spread, wrk
from servers import Server

CONNECTIONS = 64
ZIPF_MODELS = 200
WARM_UP_SECONDS = 10


def write_models(folder: Path) -> None:
    models.write_all(folder)
    for number in range(ZIPF_MODELS):
        (folder / f"m{number}").mkdir()
        onnx.save(models.iris(), folder / f"m{number}/model.onnx")
        (folder / f"m{number}/model.yaml").write_text("runtime: onnx")


def compare(both: list[Server], script: str, model: str, arguments: list[object], rounds: int) -> list[str]:
    def rate(server: Server, seconds: int) -> float:
        return float(wrk(script, server.infer_url(model), CONNECTIONS, seconds, *arguments)["rate"])

    for server in both:
        rate(server, WARM_UP_SECONDS)
    ours, shares = [], []
    for number in range(rounds):
        order = -1 if number % 2 else 1
        rates = [rate(server, 2) for server in both[::order]][::order]
        ours.append(rates[0])
        shares.append(rates[0] / rates[1])
    return [spread(ours, ",.0f"), spread(shares, ".2f")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other build's bin/glasshive")
    parser.add_argument("--command", type=Path, default=servers.GLASSHIVE)
    parser.add_argument("--rounds", type=int, default=12)
    options = parser.parse_args()
    if options.command == servers.GLASSHIVE:
        servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-benchmark-") as scratch, ExitStack() as stack:
        folder = Path(scratch, "models")
        folder.mkdir()
        write_models(folder)
        ports = ["--grpc-port", "0", "--ops-port", "0", "--http-port"]
        both = [
            stack.enter_context(servers.running([command, "serve", folder, "--state", f"{scratch}/{name}", *ports], {}))
            for name, command in (("ours", options.command), ("other", options.other))
        ]
        iris, wide = folder / "iris.jsonl", folder / "wide-mlp.jsonl"
        cases: list[tuple[str, str, str, list[object]]] = [
            ("iris as a forest", "requests.lua", "iris", [iris]),
            ("iris in a worker", "requests.lua", "m0", [iris]),
            ("the wide MLP", "requests.lua", "wide-mlp", [wide]),
            (f"Zipf over {ZIPF_MODELS} in a worker", "zipf.lua", "m0", [iris, ZIPF_MODELS]),
        ]
        print(row("Model", "Requests a second", "Of the other build's"))
        print("|---" * 3 + "|")
        for title, script, model, arguments in cases:
            print(row(title, *compare(both, script, model, arguments, options.rounds)), flush=True)


if __name__ == "__main__":
    main()
