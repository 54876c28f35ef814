import pickle

import numpy as np
import pytest

from client import Failure


@pytest.mark.parametrize("dtype", "? u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8".split())
@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (300, 200)])
def test_arrays_come_back_unchanged(worker, model_py, dtype, shape):
    sent = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)

    np.testing.assert_array_equal(worker.run(worker.load(model_py()), {"x": sent})["x"], sent, strict=True)


def test_bytes_are_read_as_their_content_type_says(worker, model_py):
    model = worker.load(model_py("return {name: [repr(value[0])] for name, value in inputs.items()}"))
    inputs = {"raw": [b"\xff"], "str": ["é"], "base64": ["aGk="], "datetime": ["2020-01-02T03:04:00"]}

    outputs = worker.run(model, inputs, types={name: name for name in inputs})

    seen = [value[0].decode() for value in outputs.values()]
    assert seen == [r"b'\xff'", "'é'", "b'hi'", "datetime.datetime(2020, 1, 2, 3, 4)"]
    assert worker.content_types == ["str"] * 4
    with pytest.raises(Failure, match="input 'raw' has a value that is not UTF-8"):
        worker.run(model, inputs, content_type="str")


def test_each_folder_has_its_own_modules_however_they_are_imported(worker, model_py):
    def write(value):
        file = model_py(
            top="import helper, pickle, joblib\nfrom parts.deep import DEEP",
            init="file = context.folder / 'saved'\nself.saved = pickle.loads(file.read_bytes()), joblib.load(file)",
            predict="import late, parts.deep\nassert self.saved == (helper.f, helper.f)\n"
            "return {'y': [helper.f(), DEEP, parts.deep.DEEP, late.LATE]}",
            helper=f"def f(): return {value}",
            late="from helper import f\nLATE = f()",
            parts__deep="from .deeper import DEEP",
            parts__deeper=f"DEEP = {value}",
        )
        (file.parent / "saved").write_bytes(pickle.GLOBAL + b"helper\nf\n" + pickle.STOP)
        return file

    files = [write(1), write(2)]
    models = [worker.load(file) for file in files]

    assert [worker.run(model, {})["y"].tolist() for model in models] == [[1] * 4, [2] * 4]
    assert not list(files[0].parent.rglob("__pycache__"))


@pytest.mark.parametrize("folder", ["src", "src/../src"])
def test_each_folder_has_its_own_modules_in_a_folder_that_it_puts_on_the_path(worker, model_py, folder):
    top = f"sys.path.append(os.path.join(os.path.dirname(__file__), {folder!r}))\nimport steps"
    predict = "import late\nreturn {'y': [steps.N, late.N]}"
    files = [model_py(predict, top=top, src__steps=f"N = {n}", src__late=f"N = {n}") for n in (1, 2)]

    models = [worker.load(file) for file in files]

    assert [worker.run(model, {})["y"].tolist() for model in models] == [[1, 1], [2, 2]]


def test_a_folder_s_module_does_not_replace_another_folder_s_library(worker, model_py):
    own = worker.load(model_py("return {'y': colorsys.OWN}", top="import colorsys", colorsys="OWN = 1"))
    other = worker.load(model_py("return {'y': hasattr(colorsys, 'OWN')}", top="import colorsys"))

    assert (worker.run(own, {})["y"], worker.run(other, {})["y"]) == (1, False)


@pytest.mark.parametrize(
    ("top", "cause"),
    [
        ("import absent_package", "it needs the Python package 'absent_package', which is not installed for /"),
        ("sys.exit(3)", r"the model called sys.exit\(3\)"),
        ("def (", r"SyntaxError: .*model.py, line 3"),
    ],
)
def test_a_failed_load_names_its_cause(worker, model_py, top, cause):
    with pytest.raises(Failure, match=cause):
        worker.load(model_py(top=top))


@pytest.mark.parametrize(
    ("predict", "cause", "invalid"),
    [
        ("return {'y': inputs['age']}", "the request lacks the input 'age'", True),
        ("return {'z': 1}", "the model has no output 'y', only 'z'", True),
        ("return {}['age']", "KeyError: 'age'", False),
        ("sys.exit()", "the model called sys.exit", False),
        ("return [1]", "must return a dict of arrays by name, and returned a list", False),
        ("return {'y': [{}]}", "output 'y' holds a dict", False),
        ("return {'y': np.broadcast_to(0.0, (1 << 40,))}", "limit of 1048576 bytes", False),
        ("return {'y': ['x' * (2 << 20)]}", "limit of 1048576 bytes", False),
    ],
)
def test_a_failed_run_names_its_cause(worker, model_py, predict, cause, invalid):
    with pytest.raises(Failure, match=cause) as failure:
        worker.run(worker.load(model_py(predict)), {}, ["y"])

    assert failure.value.invalid == invalid
