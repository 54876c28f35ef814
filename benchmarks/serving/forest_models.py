"""Trains the forests of the benchmark, each on data of its own, and lays them out as each server wants them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import make_classification
from xgboost import XGBClassifier

FEATURES = 30
INPUT = "input_0"
ROWS = 1024


@dataclass(frozen=True)
class Size:
    trees: int
    depth: int
    trained: int
    """How many different models there are of this size."""


SMALL, MEDIUM, LARGE = Size(20, 4, 100), Size(100, 6, 100), Size(500, 8, 20)


def train(folder: Path, size: Size) -> Path:
    """Returns a folder with N.ubj, N.json and N.onnx for each model, and with rows.f32 and requests.jsonl."""
    models = folder / f"{size.trees}x{size.depth}"
    if (models / "requests.jsonl").exists():
        return models
    models.mkdir(parents=True, exist_ok=True)
    for seed in range(size.trained):
        features, labels = make_classification(
            20_000 + ROWS, FEATURES, n_informative=25, n_redundant=0, random_state=seed
        )
        model = XGBClassifier(n_estimators=size.trees, max_depth=size.depth, n_jobs=1)
        model.fit(features[ROWS:], labels[ROWS:])
        model.save_model(models / f"{seed}.ubj")
        model.save_model(models / f"{seed}.json")
        converted = convert_xgboost(model, initial_types=[(INPUT, FloatTensorType([None, FEATURES]))])
        (models / f"{seed}.onnx").write_bytes(converted.SerializeToString())
    rows = features[:ROWS].round(4)
    rows.astype(np.dtype("<f4")).tofile(models / "rows.f32")
    with open(models / "requests.jsonl", "w") as requests:
        for row in rows:
            tensor = {"name": INPUT, "datatype": "FP32", "shape": [1, FEATURES], "data": row.tolist()}
            body = {"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}
            print(json.dumps(body, separators=(",", ":")), file=requests)
    return models


def link(trained: Path, repository: Path, count: int, extension: str) -> Path:
    """Fills a repository with m0, m1 and so on. The files repeat, and every server loads each into memory of its own."""
    repository.mkdir()
    files = sorted(trained.glob(f"*.{extension}"), key=lambda file: int(file.stem))
    for number in range(count):
        (repository / f"m{number}.{extension}").hardlink_to(files[number % len(files)])
    return repository


def link_for_mlserver(trained: Path, repository: Path, count: int) -> Path:
    for file in list(link(trained, repository, count, "ubj").iterdir()):
        folder = repository / file.stem
        folder.mkdir()
        file.rename(folder / "model.ubj")
        settings = {"name": file.stem, "implementation": "mlserver_xgboost.XGBoostModel"}
        (folder / "model-settings.json").write_text(json.dumps(settings | {"parameters": {"uri": "./model.ubj"}}))
    return repository
