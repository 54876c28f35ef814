"""Trains models, and lays them out as MLServer's users do. Usage: mlserver_repository.py REPOSITORY REQUESTS_FILE"""

import json
import sys
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb

XGBOOST = "mlserver_xgboost.XGBoostModel"
LIGHTGBM = "mlserver_lightgbm.LightGBMModel"
COLUMNS = ["age", "spend", "visits", "tenure"]
SMALL = {"n_estimators": 12, "max_depth": 3, "n_jobs": 1, "random_state": 0}

repository = Path(sys.argv[1])
random = np.random.default_rng(0)
x = random.normal(size=(400, 4)).round(2)
x[random.random(x.shape) < 0.05] = np.nan
amount = np.nansum(x * [2, -1, 0.5, 0], axis=1) + random.normal(size=len(x))
binary = (amount > 0).astype(int)
classes = np.digitize(amount, [-1, 1])
frame = pd.DataFrame(x, columns=COLUMNS)
requests = []


def tensor(name, values, datatype):
    data = [None if np.isnan(value) else value for value in values.flatten().tolist()]
    if datatype == "INT64":
        data = [int(value or 0) for value in data]
    return {"name": name, "datatype": datatype, "shape": list(values.shape), "data": data}


def declare(folder, model, file, implementation, settings=None, **parameters):
    path = repository / folder
    path.mkdir(parents=True)
    model.save_model(str(path / file))
    declaration = {"name": folder, "implementation": implementation, "parameters": parameters, **(settings or {})}
    (path / "model-settings.json").write_text(json.dumps(declaration, indent=2))


def ask(model, bodies, classifier=False):
    for body in bodies:
        requests.append({"model": model, "body": body})
        if classifier:
            outputs = [{"name": "predict_proba"}, {"name": "predict"}]
            requests.append({"model": model, "body": {**body, "outputs": outputs}})


matrices = [{"inputs": [tensor("any-name", x[:40], datatype)]} for datatype in ("FP32", "FP64", "INT64")]
matrices.append({"parameters": {"content_type": "np"}, "inputs": [tensor("x", x[:1], "FP32")]})
columns = {"inputs": [tensor(name, x[:40, i], "FP64") for i, name in enumerate(COLUMNS)]}
frames = [
    {**columns, "parameters": {"content_type": "pd"}},
    {
        "parameters": {"content_type": "pd"},
        "inputs": [tensor(name, x[:40, i : i + 1], "FP32") for i, name in enumerate(COLUMNS)],
    },
]

declare("binary", xgb.XGBClassifier(**SMALL).fit(x, binary), "model.json", XGBOOST)
ask("binary", matrices, classifier=True)

declare("classes", xgb.XGBClassifier(**SMALL).fit(x, classes), "iris.ubj", XGBOOST, uri="./iris.ubj", version="v0.1.0")
ask("classes/versions/v0.1.0", matrices, classifier=True)

described = {
    "name": "price",
    "inputs": [{"name": "features", "datatype": "FP32", "shape": [-1, 4]}],
    "outputs": [{"name": "predict", "datatype": "FP32", "shape": [-1, 1]}],
}
for version in (1, 2):
    regressor = xgb.XGBRegressor(**SMALL).fit(x, amount * version)
    declare(f"price/{version}", regressor, "model.ubj", XGBOOST, described, version=str(version))
ask("price", matrices)
ask("price/versions/1", matrices)

training = xgb.DMatrix(x[:300], binary[:300], nthread=1)
held_out = xgb.DMatrix(x[300:], binary[300:], nthread=1)
logistic = {"objective": "binary:logistic", "nthread": 1, "eta": 0.9}
declare("booster", xgb.train(logistic, training, 8), "model.json", XGBOOST, uri=".")
ask("booster", matrices)

for objective in ("softprob", "softmax"):
    parameters = {"objective": f"multi:{objective}", "num_class": 3, "nthread": 1}
    declare(objective, xgb.train(parameters, xgb.DMatrix(x, classes, nthread=1), 4), "model.json", XGBOOST)
    ask(objective, matrices)

stopped = xgb.train(logistic, training, 50, evals=[(held_out, "test")], early_stopping_rounds=5, verbose_eval=False)
assert stopped.best_iteration + 1 < stopped.num_boosted_rounds()
declare("stopped-booster", stopped, "model.bst", XGBOOST)
ask("stopped-booster", matrices)

stopped = xgb.XGBClassifier(n_estimators=50, learning_rate=0.9, early_stopping_rounds=5, n_jobs=1)
stopped.fit(x[:300], binary[:300], eval_set=[(x[300:], binary[300:])], verbose=False)
declare("stopped-classifier", stopped, "model.json", XGBOOST)
ask("stopped-classifier", matrices, classifier=True)

for name, model, target in [
    ("light-binary", lgb.LGBMClassifier, binary),
    ("light-classes", lgb.LGBMClassifier, classes),
    ("light-amount", lgb.LGBMRegressor, amount),
]:
    declare(name, model(**SMALL, verbose=-1).fit(x, target).booster_, "model.bst", LIGHTGBM)
    ask(name, matrices)

declare("named", xgb.XGBClassifier(**SMALL).fit(frame, binary), "model.json", XGBOOST, content_type="pd")
ask("named", [columns, *frames], classifier=True)
declare("light-named", lgb.LGBMRegressor(**SMALL, verbose=-1).fit(frame, amount).booster_, "model.bst", LIGHTGBM)
ask("light-named", [*matrices, *frames])
ask("binary", frames, classifier=True)
ask("light-binary", frames)

Path(sys.argv[2]).write_text(json.dumps(requests))
