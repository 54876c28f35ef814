"""Sends what MLServer's own codecs produce, and reads the replies with them.

Usage: mlserver_client.py REPOSITORY REST_PORT GRPC_PORT. The models are written into REPOSITORY and loaded by name.
"""

import json
import sys
import urllib.error
import urllib.request
from datetime import datetime
from pathlib import Path

import grpc
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import xgboost
from mlserver.codecs import (
    Base64Codec,
    DatetimeCodec,
    NumpyCodec,
    NumpyRequestCodec,
    PandasCodec,
    StringCodec,
)
from mlserver.codecs.string import StringRequestCodec
from mlserver.grpc import converters, dataplane_pb2, dataplane_pb2_grpc
from mlserver.types import InferenceRequest, InferenceResponse, MetadataModelResponse
from onnx import TensorProto, helper
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

REPOSITORY = Path(sys.argv[1])
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
STUB = dataplane_pb2_grpc.GRPCInferenceServiceStub(
    grpc.insecure_channel(f"127.0.0.1:{sys.argv[3]}", options=[("grpc.enable_http_proxy", 0)])
)


def http(path, body=None):
    try:
        return OPENER.open(f"http://127.0.0.1:{sys.argv[2]}/v2/{path}", body).read()
    except urllib.error.HTTPError as error:
        raise AssertionError(f"{error.code} {error.read().decode()}") from None


def folder(name):
    (REPOSITORY / name).mkdir()
    return REPOSITORY / name


def load(name):
    http(f"repository/models/{name}/load", b"")


def rest(model, request):
    return InferenceResponse.model_validate_json(http(f"models/{model}/infer", request.model_dump_json().encode()))


def over_grpc(model, request, raw):
    message = converters.ModelInferRequestConverter.from_types(request.model_copy(deep=True), model, use_raw=raw)
    return converters.ModelInferResponseConverter.to_types(STUB.ModelInfer(message))


def replies(model, request):
    return [rest(model, request), over_grpc(model, request, False), over_grpc(model, request, True)]


def echo(name, element, shape):
    x, y = (helper.make_tensor_value_info(tensor, element, shape) for tensor in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], name, [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    (folder(name) / "model.onnx").write_bytes(model.SerializeToString())
    load(name)


def arrays():
    echo("pair", TensorProto.FLOAT, [None, 2])
    for array in (np.array([[0.1, 2], [3, 4]]), np.array([[1, 2]]), np.array([[True, False]]), np.uint8([[0, 255]])):
        for reply in replies("pair", NumpyRequestCodec.encode_request(array)):
            np.testing.assert_array_equal(NumpyRequestCodec.decode_response(reply), array.astype("f4"), strict=True)
    reply = rest("pair", NumpyRequestCodec.encode_request(np.array([[np.nan, 1]])))
    np.testing.assert_array_equal(NumpyCodec.decode_output(reply.outputs[0]), [[np.nan, 1]])

    frame = pd.DataFrame({"b": [True, False], "a": pd.Series([7, np.nan], dtype=object)})
    for reply in replies("pair", PandasCodec.encode_request(frame)):
        np.testing.assert_array_equal(NumpyRequestCodec.decode_response(reply), [[1, 7], [0, np.nan]])

    echo("ids", TensorProto.INT64, [None])
    for reply in replies("ids", NumpyRequestCodec.encode_request(np.array([3.0, 4.0]))):
        assert NumpyRequestCodec.decode_response(reply).tolist() == [3, 4]


def texts():
    echo("texts", TensorProto.STRING, [None])
    moment = "2020-01-31T00:00:00+01:00"
    for request, expected in [
        (StringRequestCodec.encode_request(["ü", ""]), ["ü", ""]),
        (NumpyRequestCodec.encode_request(np.array(["ab", "c"])), ["ab", "c"]),
        (InferenceRequest(inputs=[Base64Codec.encode_input("any", [b"hello"])]), ["hello"]),
        (InferenceRequest(inputs=[DatetimeCodec.encode_input("x", [datetime.fromisoformat(moment)])]), [moment]),
    ]:
        for reply in replies("texts", request):
            assert StringCodec.decode_output(reply.outputs[0]) == expected, reply


def onnx_from_a_frame():
    frame = pd.DataFrame({"net pay": [1.5, 2.25, 4, 8], "home.city": pd.Series(list("abab"), dtype=object)})
    columns = make_column_transformer(("passthrough", [0]), (OneHotEncoder(), [1]))
    trained = frame.astype({"net pay": "f4"})
    model = to_onnx(make_pipeline(columns, Ridge()).fit(trained, [1, 2, 3, 5]), trained[:1]).SerializeToString()
    (folder("frame") / "model.onnx").write_bytes(model)
    load("frame")
    session = onnxruntime.InferenceSession(model)
    feed = {spec.name: trained[[name]].to_numpy() for spec, name in zip(session.get_inputs(), trained)}
    for reply in replies("frame", PandasCodec.encode_request(frame[frame.columns[::-1]])):
        np.testing.assert_allclose(PandasCodec.decode_response(reply), session.run(None, feed)[0], rtol=1e-6)


def forests():
    random = np.random.default_rng(1)
    rows = 400
    frame = pd.DataFrame(
        {
            "net pay": random.normal(size=rows),
            "city": pd.Categorical(random.choice(["Oslo", "Köln", "Rome", None], rows)),
            "plan": pd.Categorical(random.choice([30, 10, 20], rows)),
            "member": random.random(rows) < 0.5,
            "visits": pd.array(random.choice([1, 2, 3, None], rows), dtype="Int64"),
        }
    )
    target = frame["net pay"] + frame.city.cat.codes * frame.plan.cat.codes + frame.member + frame.visits.fillna(9)
    boosters = {
        "lightgbm": lightgbm.LGBMRegressor(n_estimators=10, n_jobs=1, verbose=-1).fit(frame, target).booster_,
        "xgboost": xgboost.XGBRegressor(n_estimators=10, n_jobs=1, enable_categorical=True).fit(frame, target),
    }
    # The codec takes no categorical or nullable column, and no string column with a missing value.
    plain = frame.drop(columns="city").astype({"plan": object, "visits": float}).astype({"visits": object})
    request = PandasCodec.encode_request(plain)
    cities = [None if pd.isna(city) else city for city in frame.city]
    request.inputs.insert(0, StringCodec.encode_input("city", cities, use_bytes=False))
    known = frame.city.notna()
    complete = PandasCodec.encode_request(plain.assign(city=frame.city.astype(object))[known])
    for name, booster in boosters.items():
        booster.save_model(folder(name) / ("model.txt" if name == "lightgbm" else "model.json"))
        load(name)
        expected = booster.predict(frame)
        np.testing.assert_allclose(NumpyRequestCodec.decode_response(rest(name, request))[:, 0], expected, rtol=1e-5)
        for reply in replies(name, complete):
            np.testing.assert_allclose(NumpyRequestCodec.decode_response(reply)[:, 0], expected[known], rtol=1e-5)

        message = STUB.ModelMetadata(dataplane_pb2.ModelMetadataRequest(name=name))
        for metadata in (
            MetadataModelResponse.model_validate_json(http(f"models/{name}")),
            converters.ModelMetadataResponseConverter.to_types(message),
        ):
            assert json.loads(metadata.inputs[0].parameters.columns)[1:] == list(frame)[1:]
            assert json.loads(metadata.inputs[0].parameters.categories)["plan"] == [10, 20, 30]


arrays()
texts()
onnx_from_a_frame()
forests()
print("all replies are as expected")
