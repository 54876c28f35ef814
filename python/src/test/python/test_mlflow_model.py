import os
import subprocess
import sys

import pytest

from client import Failure

SAVE = """
import pathlib, sys
import mlflow.pyfunc, numpy as np, pandas as pd

class ByValue(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        import helper
        return np.array([helper.VALUE, self.part.value(), params["add"]])

for value in (1, 2):
    source = pathlib.Path(f"source{value}/helper.py")
    source.parent.mkdir()
    source.write_text(f"VALUE = {value}\\nclass Part:\\n    def value(self): return 10 * VALUE\\n")
    sys.path.insert(0, str(source.parent))
    sys.modules.pop("helper", None)
    model = ByValue()
    model.part = __import__("helper").Part()
    signature = mlflow.models.infer_signature(pd.DataFrame({"x": [1.0]}), params={"add": 0})
    mlflow.pyfunc.save_model(str(value), python_model=model, code_paths=[str(source)], signature=signature, pip_requirements=[])
    mlflow.pyfunc.save_model(f"code{value}", python_model="code_model.py", code_paths=[str(source)], pip_requirements=[])

class WithGlobal(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return np.array([trained])

for trained in (1, 2):
    mlflow.pyfunc.save_model(f"global{trained}", python_model=WithGlobal(), pip_requirements=[])
"""

FROM_CODE = """
import builtins, weakref
import mlflow, numpy as np

class FromCode(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        import helper
        return np.array([helper.VALUE])

model = FromCode()
builtins.last_from_code = weakref.ref(model)
mlflow.models.set_model(model)
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Saved by a script, so that its class is pickled by value as a notebook's is."""
    folder = tmp_path_factory.mktemp("mlflow")
    (folder / "code_model.py").write_text(FROM_CODE)
    subprocess.run(
        [sys.executable, "-c", SAVE], cwd=folder, env={**os.environ, "MLFLOW_DISABLE_TELEMETRY": "true"}, check=True
    )
    return [folder / "1/MLmodel", folder / "2/MLmodel"]


def test_each_folder_has_its_own_code_paths(worker, folders):
    models = [worker.load(file) for file in folders]

    answers = [worker.run(model, {"x": [1.0]}, add=5)["output-1"].tolist() for model in models]

    assert answers == [[[1], [10], [5]], [[2], [20], [5]]]
    assert "side effects" in worker.loaded.text(5)


@pytest.mark.parametrize("kind", ["code", "global"])
def test_models_from_code_and_models_of_one_class_stay_apart(worker, folders, kind):
    models = [worker.load(folders[0].parents[1] / f"{kind}{value}/MLmodel") for value in (1, 2)]

    assert [worker.run(model, {"x": [1.0]})["output-1"].item() for model in models] == [1, 2]


def test_an_unloaded_model_from_code_is_freed(worker, folders, model_py):
    probe = worker.load(
        model_py("gc.collect()\nreturn {'freed': builtins.last_from_code() is None}", top="import builtins, gc")
    )
    model = worker.load(folders[0].parents[1] / "code1/MLmodel")
    assert not worker.run(probe, {})["freed"]

    worker.unload(model)

    assert worker.run(probe, {})["freed"]


@pytest.mark.parametrize(
    ("inputs", "parameters", "message"),
    [({"y": [1.0]}, {}, r"^Model is missing inputs \['x'\]"), ({"x": [1.0]}, {"add": "text"}, "add")],
)
def test_a_request_that_breaks_the_signature_is_invalid(worker, folders, inputs, parameters, message):
    with pytest.raises(Failure, match=message) as failure:
        worker.run(worker.load(folders[0]), inputs, **parameters)

    assert failure.value.invalid
