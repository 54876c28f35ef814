import itertools
import json
import textwrap

import numpy as np
import pytest

from client import Failure

TOP = """\
import asyncio, os, mlserver
from mlserver.errors import InferenceError
from mlserver.types import InferenceResponse, ResponseOutput

def reply(data, datatype="BYTES", shape=(-1,), **more):
    return InferenceResponse(model_name="", outputs=[ResponseOutput(name="y", datatype=datatype, shape=list(shape), data=data)], **more)
"""


@pytest.fixture
def settings(tmp_path):
    """Writes a new folder with a models.py, from the bodies of its class's methods."""
    serial = itertools.count()

    def write(predict="return reply([])", load="return True", unload="pass", **given):
        folder = tmp_path / str(next(serial))
        folder.mkdir()
        methods = {"load(self)": load, "unload(self)": unload, "predict(self, payload)": predict}
        body = "".join(f"    async def {head}:\n{textwrap.indent(code, ' ' * 8)}\n" for head, code in methods.items())
        (folder / "models.py").write_text(f"{TOP}class Own(mlserver.MLModel):\n{body}")
        file = folder / "model-settings.json"
        file.write_text(json.dumps({"implementation": "models.Own", **given}), "utf-8-sig")
        return file

    return write


def test_each_folder_has_its_own_class_and_settings(worker, settings):
    predict = "return reply([%d, self.settings.parameters.extra['n'][0]], 'INT64')"
    models = [worker.load(settings(predict % n, parameters={"extra": {"n": [10 * n]}})) for n in (1, 2)]

    assert [worker.run(model, {})["y"].tolist() for model in models] == [[1, 10], [2, 20]]


def test_a_module_in_the_repositorys_top_folder_is_found(worker, settings):
    file = settings("return reply(['top'])")
    (file.parent / "models.py").rename(file.parent.parent / "models.py")

    assert worker.run(worker.load(file, repository=str(file.parent.parent)), {})["y"].tolist() == [b"top"]


def test_what_load_binds_to_its_loop_works_in_predict(worker, settings):
    load = "self.queue = asyncio.Queue()\nself.task = asyncio.ensure_future(self.queue.get())"
    model = worker.load(settings("await self.queue.put('done')\nreturn reply([await self.task])", load))

    assert worker.run(model, {})["y"].tolist() == [b"done"]


def test_a_class_sees_the_request_as_it_came(worker, settings):
    model = worker.load(
        settings(
            "seen = [payload.id, payload.parameters.n, *(each.data.root for each in payload.inputs)]\n"
            "return reply([repr(seen)], parameters={'own': {'a': [1]}})"
        )
    )
    inputs = {"bytes": ["é"], "text": ["é"], "flat": [[1, 2]], "nested": [[1, 2]]}
    forms = {"text": {"glasshive_json": "flat"}, "nested": {"glasshive_json": "nested"}}

    (seen,) = worker.run(model, inputs, types=forms, request_id="7", n=3)["y"]

    assert seen.decode() == r"['7', 3, [b'\xc3\xa9'], ['é'], [1, 2], [[1, 2]]]"
    assert worker.parameters == {"own": {"a": [1]}}


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("[[1, None]], 'FP32', [1, 2]", np.array([[1, np.nan]], "f4")),
        ("[1.0, 2.0], 'INT8', [5]", np.array([1, 2], "i1")),
        ("3, 'FP64', [1]", np.array([3.0])),
        ("b'whole', 'BYTES', [5]", np.array([b"whole"], object)),
        ("[{'a': 1}, 'b'], 'BYTES', [2, 1]", np.array([[b'{"a": 1}'], [b"b"]], object)),
    ],
)
def test_outputs_become_tensors(worker, settings, returned, expected):
    found = worker.run(worker.load(settings(f"return reply({returned})")), {})["y"]

    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("predict", "message", "invalid"),
    [
        ("raise InferenceError('no such\\nuser')", "no such user", True),
        ("raise KeyError('k')", "KeyError: 'k'", False),
        ("return {}", "predict must return an InferenceResponse, and returned a dict", False),
        ("return reply([1.5], 'INT64')", "output 'y' has the datatype INT64, and holds values that are not", False),
    ],
)
def test_failures_of_a_run(worker, settings, predict, message, invalid):
    with pytest.raises(Failure) as failure:
        worker.run(worker.load(settings(predict)), {})

    assert (str(failure.value), failure.value.invalid) == (message, invalid)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"load": "return False"}, r"its load\(\) returned False"),
        ({"implementation": "models.Other"}, "the module 'models' has no class 'Other'"),
        (
            {"implementation": "mlserver_alibi_detect.AlibiDetectRuntime"},
            "needs the Python package 'mlserver_alibi_detect'",
        ),
    ],
)
def test_failures_of_a_load(worker, settings, given, message):
    with pytest.raises(Failure, match=message):
        worker.load(settings(**given))


def test_an_unload_calls_the_class_and_closes_its_loop(worker, settings):
    count = "return reply([len(os.listdir('/proc/self/fd'))], 'INT64')"
    counter = worker.load(settings(count))
    before = worker.run(counter, {})["y"]

    worker.unload(
        worker.load(settings(load="self.task = asyncio.ensure_future(asyncio.sleep(999))", unload="print('bye')"))
    )

    worker.await_line("bye")
    assert worker.run(counter, {})["y"] == before
