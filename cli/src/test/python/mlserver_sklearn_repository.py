"""Lays out scikit-learn and CatBoost models as MLServer's users do. Usage: mlserver_sklearn_repository.py REPOSITORY REQUESTS_FILE"""

import pickle

import joblib
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from mlserver_requests import ask, having, save_requests, tensor, write_settings
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

random = np.random.default_rng(0)
x = random.normal(size=(200, 4)).round(2)
amount = x @ [2, -1, 0.5, 0] + random.normal(size=len(x))
classes = np.digitize(amount, [-1, 1])
words = np.array(["low", "middle", "high"])[classes]


def declare(name, model, file="model.joblib", settings=None, **parameters):
    path = write_settings(name, "mlserver_sklearn.SKLearnModel", settings, **parameters) / file
    if file.endswith(".joblib"):
        joblib.dump(model, path)
    else:
        path.write_bytes(pickle.dumps(model))


matrices = [
    {"inputs": [tensor("any-name", x[:20], "FP64")]},
    {"inputs": [tensor("any-name", x[:20], "FP32")]},
    {"inputs": [tensor("any-name", x[:20].astype(int), "INT64")]},
    having("np", [tensor("x", x[:1], "FP64")]),
]
BOTH = ["predict_proba", "predict"]

declare("logistic", LogisticRegression().fit(x, classes), version="v0.1.0")
ask("logistic/versions/v0.1.0", matrices, BOTH)
declare("worded", LogisticRegression().fit(x, words), "iris.sav", uri="./iris.sav")
ask("worded", matrices)
declare("flag", LogisticRegression().fit(x, amount > 0), "model.pickle")
ask("flag", matrices)
declare("chances", LogisticRegression().fit(x, classes), extra={"predict_fn": "predict_proba"})
ask("chances", matrices, ["predict"])
declare("regressor", RandomForestRegressor(5, random_state=0).fit(x, amount), "model.pkl")
ask("regressor", matrices)
declare("targets", Ridge().fit(x, np.c_[amount, -amount]))
ask("targets", matrices)
declare("xgboost", XGBClassifier(n_estimators=5, n_jobs=1).fit(x, classes))
ask("xgboost", matrices, BOTH)
declare("lightgbm", LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(x, classes))
ask("lightgbm", matrices, BOTH)
for name, labels in ("catboost", classes), ("catboost-binary", amount > 0):
    trained = CatBoostClassifier(5, verbose=0, allow_writing_files=False).fit(x, labels.astype(int))
    trained.save_model(write_settings(name, "mlserver_catboost.CatboostModel") / "model.cbm")
    ask(name, matrices)
declare("scaler", StandardScaler().fit(x), extra={"predict_fn": "transform"})
ask("scaler", matrices, ["transform"])

frame = pd.DataFrame(
    {
        "age": random.integers(18, 80, len(x)),
        "spend": np.where(random.random(len(x)) < 0.2, np.nan, x[:, 0]),
        "member": x[:, 1] > 0,
        "city": random.choice(["Oslo", "Zürich", "Lima"], len(x)),
    }
)


def columns(shape):
    numbers = [("age", "INT64"), ("spend", "FP64"), ("member", "BOOL")]
    inputs = [tensor(name, frame[name][:20].to_numpy().reshape(shape), datatype) for name, datatype in numbers]
    return [*inputs, tensor("city", frame["city"][:20].to_numpy().reshape(shape), "BYTES", content_type="str")]


def preparation():
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "spend"]),
        (OneHotEncoder(sparse_output=False), ["city"]),
        remainder="passthrough",
    )


frames = [having("pd", columns([20])), having("pd", columns([20, 1])), having("pd", columns([20])[::-1])]
declare("mixed", make_pipeline(preparation(), LogisticRegression()).fit(frame, classes), content_type="pd")
ask("mixed", [*frames, {"inputs": columns([20])}], BOTH)
declare("prepared", preparation().set_output(transform="pandas").fit(frame), extra={"predict_fn": "transform"})
ask("prepared", frames)

texts = [f"{word} café {random.choice(['red', 'green', 'low'])}" for word in words]
topic = make_pipeline(TfidfVectorizer(), LogisticRegression())
declare("text", topic.fit(texts, classes))
ask("text", [having("str", [tensor("text", texts[:20], "BYTES")])], BOTH)
ask("text", [{"inputs": [tensor("text", [[text] for text in texts[:20]], "BYTES", content_type="str")]}], BOTH)
declare("topic", topic.fit(texts, words), content_type="str")
ask("topic", [{"inputs": [tensor("text", texts[:count], "BYTES")]} for count in (1, 20)], BOTH)

declared = {"inputs": [{"name": "text", "datatype": "BYTES", "shape": [-1], "parameters": {"content_type": "str"}}]}
declare("declared", topic, settings=declared)
ask("declared", [{"inputs": [tensor("text", texts[:3], "BYTES")]}], BOTH)

save_requests()
