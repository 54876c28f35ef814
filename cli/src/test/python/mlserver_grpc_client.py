"""Sends requests with MLServer's gRPC stubs. Usage: mlserver_grpc_client.py PORT REQUESTS_FILE REPLIES_FILE"""

import json
import math
import sys
from pathlib import Path

import grpc
from mlserver.grpc import model_repository_pb2 as repository_messages
from mlserver.grpc.converters import ModelInferRequestConverter, ModelInferResponseConverter
from mlserver.grpc.dataplane_pb2_grpc import GRPCInferenceServiceStub
from mlserver.grpc.model_repository_pb2_grpc import ModelRepositoryServiceStub
from mlserver.types import InferenceRequest

channel = grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}")
requests = json.loads(Path(sys.argv[2]).read_text())


def element(value):
    return math.nan if value is None else value.encode() if isinstance(value, str) else value


def flat(data):
    return [value for each in data for value in flat(each)] if isinstance(data, list) else [data]


def infer(model, body):
    name, _, version = model.partition("/versions/")
    inputs = [{**tensor, "data": [element(value) for value in flat(tensor["data"])]} for tensor in body["inputs"]]
    message = ModelInferRequestConverter.from_types(InferenceRequest(**{**body, "inputs": inputs}), name, version)
    try:
        reply = GRPCInferenceServiceStub(channel).ModelInfer(message, timeout=60)
    except grpc.RpcError as error:
        return {"error": error.details()}
    return ModelInferResponseConverter.to_types(reply).model_dump(mode="json")


replies = [infer(**request) for request in requests]
Path(sys.argv[3]).write_text(json.dumps(replies))

repository = ModelRepositoryServiceStub(channel)
last = requests[-1]["model"]


def is_ready():
    index = repository.RepositoryIndex(repository_messages.RepositoryIndexRequest(ready=True))
    return last in [model.name for model in index.models]


repository.RepositoryModelUnload(repository_messages.RepositoryModelUnloadRequest(model_name=last))
assert not is_ready()
repository.RepositoryModelLoad(repository_messages.RepositoryModelLoadRequest(model_name=last))
assert is_ready()
