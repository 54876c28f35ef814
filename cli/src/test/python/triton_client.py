"""Drives a server with the stock tritonclient, and prints the tally of its requests by outcome.

Usage: triton_client.py http|grpc HOST:PORT REPOSITORY
"""

import importlib
import json
import queue
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

transport, address, repository = sys.argv[1:]
triton = importlib.import_module(f"tritonclient.{transport}")
client = triton.InferenceServerClient(address)
as_json = {"as_json": True} if transport == "grpc" else {}
outcomes = []


def tensor(values, **options):
    result = triton.InferInput("x", list(values.shape), np_to_triton_dtype(values.dtype))
    result.set_data_from_numpy(values, **options)
    return result


def infer(model, values, through=client, **options):
    reply = through.infer(model, [tensor(values)], **options)
    outcomes.append("ok")
    return reply


def refused(outcome, message, model, values, **options):
    try:
        infer(model, values, **options)
    except InferenceServerException as error:
        assert message in str(error), error
        outcomes.append(outcome)
    else:
        raise AssertionError(f"{model} answered")


def check_health_and_repository():
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready("double") and not client.is_model_ready("absent")
    assert client.get_server_metadata(**as_json)["name"] == "glasshive"
    assert client.get_model_metadata("iris", **as_json)["inputs"][0]["datatype"] == "FP32"
    assert "digits" in str(client.get_model_repository_index())
    client.unload_model("double")
    assert not client.is_model_ready("double")
    refused("rejected", "unloaded", "double", np.ones((1, 1), "f4"))
    client.load_model("double")


def check_every_type():
    arrays = [np.array([[np.iinfo(kind).min, np.iinfo(kind).max]], kind) for kind in "u1 u2 u4 u8 i1 i2 i4 i8".split()]
    arrays += [np.array([0.1, np.nan, -np.inf, np.finfo(kind).max], kind) for kind in ("f2", "f4", "f8")]
    arrays += [np.array([True, False]), np.array(["🐝".encode(), b"\0\xff", b""], object)]
    for values in arrays:
        answer = infer(np_to_triton_dtype(values.dtype), values).as_numpy("y")
        np.testing.assert_array_equal(answer, values, strict=True)
    assert infer("FP32", np.zeros((0, 3), "f4")).as_numpy("y").shape == (0, 3)


def check_options():
    values = np.arange(300_000, dtype="f4").reshape(3, -1)
    for coding in "gzip", "deflate":
        names = ["request_compression_algorithm", "response_compression_algorithm"]
        options = dict.fromkeys(names if transport == "http" else ["compression_algorithm"], coding)
        np.testing.assert_array_equal(infer("double", values, **options).as_numpy("y"), 2 * values)
    reply = infer("double", values, outputs=[triton.InferRequestedOutput("y")], request_id="r1", priority=1, model_version="1")
    assert reply.get_response(**as_json)["id"] == "r1"
    if transport == "http":
        plain = triton.InferRequestedOutput("y", binary_data=False)
        reply = client.infer("double", [tensor(values, binary_data=False)], outputs=[plain])
        outcomes.append("ok")
        np.testing.assert_array_equal(reply.as_numpy("y"), 2 * values)


def check_extensions():
    values = np.array([[1, 3, 2], [3, 2, 1]], "f4")
    config = client.get_model_config("pets", **as_json)
    config = config.get("config", config)
    assert (config["max_batch_size"], int(config["input"][0]["dims"][0])) == (4, 3), config

    def rows_so_far():
        return int(client.get_inference_statistics("pets", **as_json)["model_stats"][0].get("inference_count", 0))

    before = rows_so_far()
    best = [triton.InferRequestedOutput("y", class_count=1)]
    classes = infer("pets", values, outputs=best, priority=1, timeout=30_000_000).as_numpy("y")
    assert classes.tolist() == [[b"6.000000:1:dog"], [b"6.000000:0:cat"]], classes
    assert rows_so_far() == before + 2
    assert len(client.get_inference_statistics(**as_json)["model_stats"]) > 10
    refused("deadline", "deadline", "double", np.ones((1, 1), "f4"), timeout=1)


def check_stream():
    replies = queue.Queue()
    client.start_stream(lambda result, error: replies.put(error or result.as_numpy("y").item()))
    for number, model in enumerate(["double", "absent", "double"]):
        client.async_stream_infer(model, [tensor(np.full((1, 1), number, "f4"))])
    client.stop_stream()
    first, error, last = (replies.get(timeout=30) for _ in range(3))
    assert (first, last) == (0, 4) and "no model 'absent'" in str(error)
    outcomes.extend(["ok", "not_found", "ok"])


def check_refusals():
    refused("not_found", "no model 'absent'", "absent", np.ones((1, 1), "f4"))
    refused("invalid", "expected datatype FP32", "strict", np.ones((1, 1), "f8"))
    refused("invalid", "--max-request-size", "double", np.ones((1, 3 << 20), "f4"))


def check_concurrent_answers_against_onnxruntime():
    lines = Path(repository, "digits.jsonl").read_text().splitlines()
    rows = np.array([json.loads(line)["inputs"][0]["data"] for line in lines], "f4")
    labels, maps = onnxruntime.InferenceSession(Path(repository, "digits.onnx")).run(None, {"x": rows})

    def send_all(seed):
        own = triton.InferenceServerClient(address)
        for index in np.random.default_rng(seed).permutation(len(rows)):
            reply = infer("digits", rows[index : index + 1], through=own)
            assert reply.as_numpy("output_label").tolist() == [labels[index]]
            np.testing.assert_allclose(reply.as_numpy("output_probability"), [list(maps[index].values())], atol=1e-5)
        own.close()

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(send_all, range(8)))


check_health_and_repository()
check_every_type()
check_options()
check_extensions()
if transport == "grpc":
    check_stream()
check_refusals()
check_concurrent_answers_against_onnxruntime()
client.close()
print(json.dumps(Counter(outcomes)))
