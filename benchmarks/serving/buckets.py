"""Serves XGBoost models from a MinIO on loopback, beside a bare HTTP client of that store and a server with a folder."""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import quote

import boto3
from botocore.config import Config

import forest_models
import servers
from report import row, spread, wrk

KEY, SECRET = "benchmark", "benchmark-secret"
COLD_REQUESTS = 600


def exchange(connection: HTTPConnection, method: str, path: str, body: bytes | None = None) -> tuple[bytes, float]:
    """The reply's body, and the seconds that it took."""
    start = time.perf_counter()
    connection.request(method, path, body)
    reply = connection.getresponse()
    content = reply.read()
    if reply.status != 200:
        raise SystemExit(f"{method} {path}: {reply.status} {content[:300]!r}")
    return content, time.perf_counter() - start


@contextmanager
def minio(folder: Path) -> Iterator[int]:
    """Yields the port of a store whose bucket "models" anyone may read and write."""
    port = servers.free_port()
    variables = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    command = ["minio", "server", str(folder / "data"), "--address", f"127.0.0.1:{port}", "--certs-dir", str(folder)]
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.DEVNULL) as process:
        try:
            client = boto3.client(
                "s3",
                endpoint_url=f"http://127.0.0.1:{port}",
                aws_access_key_id=KEY,
                aws_secret_access_key=SECRET,
                config=Config(retries={"max_attempts": 10}, proxies={}),
            )
            client.create_bucket(Bucket="models")
            everything = {"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": "arn:aws:s3:::models*"}
            client.put_bucket_policy(
                Bucket="models", Policy=json.dumps({"Version": "2012-10-17", "Statement": [everything]})
            )
            yield port
        finally:
            process.terminate()


def upload(port: int, repository: Path) -> None:
    def send(files: list[Path]) -> None:
        connection = HTTPConnection("127.0.0.1", port)
        for file in files:
            exchange(connection, "PUT", f"/models/{repository.name}/{file.name}", file.read_bytes())

    every = list(repository.iterdir())
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(send, [every[first::8] for first in range(8)]))


def listing_seconds(port: int, prefix: str) -> float:
    """Reads every page, and parses nothing but the token of the next."""
    connection, rest, total = HTTPConnection("127.0.0.1", port), "", 0.0
    while True:
        page, seconds = exchange(connection, "GET", f"/models?list-type=2&prefix={prefix}/{rest}")
        total += seconds
        token = re.search(rb"<NextContinuationToken>(.+?)<", page)
        if token is None:
            return total
        rest = "&continuation-token=" + quote(token[1])


def serve(port: int, prefix: str, cache: Path) -> AbstractContextManager[servers.Server]:
    variables = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_EC2_METADATA_DISABLED": "true"}
    url = f"s3://127.0.0.1:{port}/models/{prefix}"
    return servers.glasshive(url, "--cache-dir", str(cache), environment=variables)  # type: ignore[arg-type]


def starts(port: int, repository: Path, rounds: int) -> None:
    listing, folder = [], []
    first: list[float] = []
    again: list[float] = []
    for _ in range(rounds):
        listing.append(listing_seconds(port, repository.name))
        with tempfile.TemporaryDirectory() as cache:
            for times in (first, again):
                with serve(port, repository.name, Path(cache)) as server:
                    times.append(server.ready_seconds - listing[-1])
        with servers.glasshive(repository) as server:
            folder.append(server.ready_seconds)
    print(row(f"NAME.{repository.name}", *(spread(each, ".2f") for each in (listing, first, again, folder))))


def requests(port: int, repository: Path, bodies: Path, options: argparse.Namespace) -> None:
    body = bodies.read_bytes().splitlines()[0]
    with (
        tempfile.TemporaryDirectory() as cache,
        serve(port, repository.name, Path(cache)) as remote,
        servers.glasshive(repository) as local,
    ):
        store = HTTPConnection("127.0.0.1", port)
        clients = [HTTPConnection(server.url.removeprefix("http://")) for server in (remote, local)]
        times = [
            [exchange(client, "POST", f"/v2/models/m{number}/infer", body)[1] for client in clients]
            + [exchange(store, "GET", f"/models/{repository.name}/m{number}.{repository.name}")[1]]
            for number in range(min(options.models, COLD_REQUESTS))
        ]
        print("", row("Cold requests", "From the bucket, ms", "From a folder, ms", "A bare download, ms"), sep="\n")
        for title, part in (("the first", times[:1]), ("the next 199", times[1:200]), ("the next 400", times[200:])):
            print(row(title, *(f"{1000 * median(column):.1f}" for column in zip(*part, strict=True))))
        rates = [
            [wrk("requests.lua", server.infer_url("m0"), 64, 5, bodies)["rate"] for server in (remote, local)]
            for _ in range(2 + options.rounds)
        ]
        print("\nThe warm rate, as a share of a folder's:", spread([ours / its for ours, its in rates[2:]], ".2f"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--kinds", nargs="+", default=["ubj", "json"], help="the extensions of the models' files")
    options = parser.parse_args()
    servers.build()
    with tempfile.TemporaryDirectory(prefix="glasshive-buckets-") as name, minio(Path(name)) as port:
        trained = forest_models.train(Path(name), forest_models.Size(20, 4, 10))
        repositories = [forest_models.link(trained, Path(name, kind), options.models, kind) for kind in options.kinds]
        print(row("Files", "A bare listing, s", "Ready, s beyond that", "With a filled cache", "A folder is ready, s"))
        for repository in repositories:
            upload(port, repository)
            starts(port, repository, options.rounds)
        requests(port, repositories[0], trained / "requests.jsonl", options)


if __name__ == "__main__":
    main()
