"""Saves models in the plain layout, with V1 requests and each library's own predictions. Usage: REPOSITORY CALLS_FILE"""

import json
import sys
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

repository = Path(sys.argv[1])
x = np.random.default_rng(0).normal(size=(200, 3))
y = np.digitize(x @ [2, -1, 0.5], [-1, 1])
frame = pd.DataFrame({"size": x[:, 0], "kind": np.array(["a", "b", "c"])[y]})
texts = [f"a {kind * 3} day" for kind in frame["kind"]]
calls = []


def expect(name, instances, predictions):
    calls.append({"model": name, "body": {"instances": instances}, "predictions": predictions.tolist()})


classifier = xgboost.XGBClassifier(n_estimators=5).fit(x, y)
classifier.save_model(repository / "v1-xgboost.json")
expect("v1-xgboost", x[:9].tolist(), classifier.predict(x[:9]))

booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(x, y, feature_name=["p", "q", "r"]), 5)
booster.save_model(repository / "v1-lightgbm.txt")
expect("v1-lightgbm", [dict(zip("pqr", x[:9].T.tolist(), strict=True))], booster.predict(x[:9]))

for name, steps, rows, instances in [
    ("v1-matrix", [], x, x[:9].tolist()),
    ("v1-text", [TfidfVectorizer()], texts, texts[:9]),
    ("v1-frame", [make_column_transformer((OneHotEncoder(), ["kind"]))], frame, frame[:9].to_dict("records")),
]:
    model = make_pipeline(*steps, LogisticRegression()).fit(rows, y)
    joblib.dump(model, repository / f"{name}.joblib")
    expect(name, instances, model.predict(rows[:9]))

Path(sys.argv[2]).write_text(json.dumps(calls))
