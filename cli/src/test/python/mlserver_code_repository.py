"""Lays out MLflow folders and MLModel classes as MLServer's users do."""

import base64
import json
import textwrap

import joblib
import mlflow.pyfunc
import mlflow.sklearn
import numpy as np
import pandas as pd
from mlflow.models import infer_signature
from mlserver_requests import ask, having, repository, save_requests, tensor, write_settings
from sklearn.linear_model import ElasticNet, LogisticRegression

MLFLOW = "mlserver_mlflow.MLflowRuntime"
random = np.random.default_rng(0)
x = random.normal(size=(100, 3)).round(2)
amount = x @ [2, -1, 0.5]
frame = pd.DataFrame(x, columns=["fixed acidity", "sugar", "pH"])
columns = [tensor(name, frame[name][:5], "FP64") for name in frame]


class Function(mlflow.pyfunc.PythonModel):
    def __init__(self, function):
        self.function = function

    def predict(self, context, model_input, params=None):
        return self.function(model_input, params)


def save_function(name, function, example, params=None):
    signature = infer_signature(example, function(example, params), params)
    folder = write_settings(name, MLFLOW, uri="./model") / "model"
    mlflow.pyfunc.save_model(folder, python_model=Function(function), signature=signature, pip_requirements=[])


def save_estimator(name, estimator, example, signed=True, **parameters):
    signature = infer_signature(example, estimator.predict(example)) if signed else None
    mlflow.sklearn.save_model(estimator, repository / name, signature=signature, pip_requirements=[])
    write_settings(name, MLFLOW, **parameters)


save_estimator("wine", ElasticNet(0.1).fit(frame, amount), frame)
ask("wine", [{"inputs": columns}, having("pd", columns[::-1])])
save_estimator("matrix", LogisticRegression().fit(x, amount > 0), x)
ask("matrix", [{"inputs": [tensor("input-0", x[:5], "FP64")]}])
save_estimator("unsigned", ElasticNet(0.1).fit(x, amount), x, signed=False, content_type="np")
ask("unsigned", [{"inputs": [tensor("x", x[:5], "FP32")]}])

# Here and below, text columns are made objects, since MLServer cannot encode the str dtype of pandas 3.
people = pd.DataFrame({"name": ["Zoë", "Li"], "age": [30, 41], "tags": [["a"], ["b", "c"]]})
save_function(
    "people",
    lambda rows, params: pd.DataFrame(
        {"greeting": params["word"] + rows["name"], "older": rows["age"] + params["years"], "tags": rows["tags"]}
    ).astype({"greeting": object}),
    people,
    {"word": "Hi ", "years": 1},
)
tags = tensor("tags", [json.dumps(each) for each in people["tags"]], "BYTES", content_type="pd_json")
inputs = [tensor("name", people["name"], "BYTES"), tensor("age", people["age"], "INT64"), tags]
ask("people", [{"inputs": inputs}, having("pd", inputs, word="Bye ", years=5)])
save_function("tensors", lambda given, _: {"sum": given["a"] + given["b"], "n": given["a"][:, 0]}, {"a": x, "b": x})
ask("tensors", [{"inputs": [tensor(name, x[:4], "FP64") for name in "ab"]}])
save_function("shout", lambda rows, _: rows["text"].str.upper().tolist(), pd.DataFrame({"text": ["a"]}))
ask("shout", [{"inputs": [tensor("text", ["straße", "b"], "BYTES")]}])

IMPORTS = """\
import json
from datetime import datetime, timedelta
from typing import List, Optional, Tuple, Union

import joblib, mlserver, numpy as np, pandas as pd
from mlserver import types
from mlserver.codecs import Base64Codec, NumpyCodec, PandasCodec, StringCodec, decode_args
from mlserver.utils import get_model_uri

Days = List[Union[str, datetime]]

class %s(mlserver.MLModel):
"""


def write_class(name, body, settings=None, **parameters):
    folder = write_settings(name, "models.Own", settings, **parameters)
    (folder / "models.py").write_text(IMPORTS % "Own" + textwrap.indent(textwrap.dedent(body), "    "))
    return folder


folder = write_class(
    "weights",
    """
    async def load(self):
        mlserver.register("rows", "Rows of a request.")
        self.model = joblib.load(await get_model_uri(self._settings))
        return True

    @decode_args
    async def predict(self, x: np.ndarray, shift: Optional[np.ndarray] = None) -> np.ndarray:
        mlserver.log(rows=len(x))
        return self.model.predict(x) * self.settings.parameters.extra["scale"][0] + (0 if shift is None else shift)
    """,
    uri="./fitted.joblib",
    version="v2",
    extra={"scale": [3]},
)
joblib.dump(ElasticNet(0.1).fit(x, amount), folder / "fitted.joblib")
matrix = tensor("x", x[:4], "FP64")
ask("weights/versions/v2", [{"inputs": [matrix]}, {"inputs": [matrix, tensor("shift", [1], "INT32")]}])

write_class(
    "hints",
    """
    @decode_args
    async def predict(self, words: List[str], blobs: List[bytes], days: Days) -> Tuple[List[str], List[bytes], Days]:
        return [word[::-1] for word in words], [blob * 2 for blob in blobs], [day + timedelta(1) for day in days]
    """,
)
blobs = tensor("blobs", [base64.b64encode(b"\xff\0").decode()], "BYTES")
ask(
    "hints",
    [{"inputs": [tensor("words", ["café", ""], "BYTES"), blobs, tensor("days", ["2024-02-28T10:00:00"], "BYTES")]}],
)

write_class(
    "frame",
    """
    async def predict(self, payload):
        rows = self.decode_request(payload)
        rows = rows.assign(total=rows.sum(axis=1), kind="wine").astype({"kind": object})
        return PandasCodec.encode_response(self.name, rows)
    """,
    {"max_batch_size": 8, "max_batch_time": 0.001},
    content_type="pd",
)
ask("frame", [{"inputs": columns}])

write_class(
    "raw",
    """
    async def predict(self, payload):
        first = payload.inputs[0]
        seen = [payload.id, payload.parameters.mode, first.parameters.unit, repr(first.data.root), first.shape]
        seen.append([output.name for output in payload.outputs or ()])
        output = StringCodec.encode_output("seen", [json.dumps(seen)])
        return types.InferenceResponse(model_name=self.name, outputs=[output], parameters=types.Parameters(count=2))
    """,
)
nested = {**tensor("x", [[1, 2], [3, 4]], "INT32", unit="m"), "data": [[1, 2], [3, 4]]}
for given in nested, tensor("x", [0.5, 2], "FP64", unit="s"), tensor("x", ["é"], "BYTES", unit="none"):
    ask("raw", [{"id": "42", "parameters": {"mode": "fast"}, "inputs": [given]}], ["other"])

(repository / "shared.py").write_text(
    IMPORTS % "Shared"
    + "    @decode_args\n    async def predict(self, x: np.ndarray) -> np.ndarray:\n        return -x\n"
)
write_settings("from-the-top", "shared.Shared")
ask("from-the-top", [{"inputs": [matrix]}])

save_requests()
