"""Writes seeded ONNX-ML models, and rows to run them on. Usage: onnx_ml_models.py FOLDER [ROUNDS]

Each KIND.SEED.onnx has a KIND.SEED.rows, with the raw data of each input in turn. A kind that starts with "odd" may be
declined. Every other must be accepted.
"""

import sys
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import xgboost
from onnx_ml_graphs import GRAPHS
from onnxmltools.convert.common.data_types import FloatTensorType, Int64TensorType
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

ROWS = 100
FEATURES = 5


def training_data(random, classes=0):
    """The last feature is a category. With no classes, the target is a number."""
    x = random.normal(size=(200, FEATURES)) * random.choice([0.1, 1, 10], FEATURES)
    x[:, -1] = random.choice([0, 1, 2, 3, 5, 8, 31, 32, 33, 70], len(x))
    y = x[:, 0] / x[:, 0].std() + np.sin(x[:, 1]) + 2 * np.sin(x[:, -1]) + random.normal(size=len(x)) / 2
    return x, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def labelled(random, y):
    return np.array(
        [[0, 1, 2, 3, 4, 5], [-7, 3, 10, 11, 12, 99], ["", "a", "b c", "né", "日本", "🐝"]][random.integers(3)]
    )[y]


def scikit(make, dtype=np.float32, targets=1, **options):
    def convert(random):
        model = make()
        model.set_params(**{key: 0 for key in model.get_params() if key.endswith("random_state")})
        x, y = training_data(random, random.choice([2, 2, 3, 6]) if is_classifier(model) else 0)
        model.fit(x, labelled(random, y) if is_classifier(model) else y if targets == 1 else np.c_[y, x[:, 1] - y])
        last = model[-1] if hasattr(model, "steps") else model
        zipmap = {"zipmap": bool(random.integers(2))} if hasattr(last, "predict_proba") else {}
        opset = {"": int(random.choice([13, 15, 18, 22])), "ai.onnx.ml": int(random.choice([1, 2, 3]))}
        return to_onnx(model, x[:1].astype(dtype), options={id(last): zipmap | options}, target_opset=opset)

    return convert


def data_frame(random):
    x, y = training_data(random, 3)
    frame = pd.DataFrame(x.astype(np.float32), columns=list("abcde")).astype({"e": np.int64})
    columns = ColumnTransformer([("s", preprocessing.StandardScaler(), ["c", "a"]), ("p", "passthrough", list("bde"))])
    return to_onnx(
        make_pipeline(columns, forest()).set_params(randomforestclassifier__random_state=0).fit(frame, y), frame[:1]
    )


def with_missing(random, x):
    return np.where(random.random(x.shape) < 0.1, np.nan, x)


def xgb(kind, classes=0, **parameters):
    def convert(random):
        x, y = training_data(random, classes)
        model = kind(n_estimators=random.integers(1, 30), max_depth=random.integers(1, 7), n_jobs=1, **parameters)
        model.fit(with_missing(random, x), abs(y), **({"group": [100, 100]} if kind is xgboost.XGBRanker else {}))
        input_type = [FloatTensorType, Int64TensorType][int(kind is xgboost.XGBClassifier and random.random() < 0.3)]
        model = model.get_booster() if kind is xgboost.XGBRanker else model
        return onnxmltools.convert_xgboost(model, initial_types=[("x", input_type([None, FEATURES]))])

    return convert


def lgbm(kind, classes=0, split=None, **parameters):
    def convert(random):
        x, y = training_data(random, classes)
        small = {"min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1, "num_leaves": random.integers(2, 9)}
        model = kind(n_estimators=random.integers(4, 12), n_jobs=1, verbose=-1, **small, **parameters)
        model.fit(
            with_missing(random, x) if random.integers(2) else x,
            labelled(random, y) if kind is lightgbm.LGBMClassifier else abs(y),
            categorical_feature=[FEATURES - 1] if random.integers(3) else [],
            **({"group": [100, 100]} if kind is lightgbm.LGBMRanker else {}),
        )
        return onnxmltools.convert_lightgbm(
            model,
            initial_types=[("x", FloatTensorType([[None, None, 1][random.integers(3)], FEATURES]))],
            zipmap=bool(random.integers(2)),
            target_opset=int(random.choice([9, 12, 15])),
            split=split,
        )

    return convert


def forest():
    return ensemble.RandomForestClassifier(8, max_depth=6)


def after(step, make):
    return lambda: make_pipeline(step(), make())


def some_columns():
    return ColumnTransformer([("s", preprocessing.RobustScaler(), [3, 0]), ("p", "passthrough", [4])])


BAGGING = {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}
CONVERTED = {
    "tree-classifier": scikit(tree.DecisionTreeClassifier),
    "tree-regressor": scikit(tree.DecisionTreeRegressor),
    "forest-classifier": scikit(forest),
    "forest-classifier-integers": scikit(forest, np.int64),
    "forest-classifier-doubles": scikit(forest, np.float64),
    "forest-two-targets": scikit(lambda: ensemble.RandomForestRegressor(5, max_depth=5), targets=2),
    "extra-classifier": scikit(lambda: ensemble.ExtraTreesClassifier(6, max_depth=7)),
    "extra-regressor": scikit(lambda: ensemble.ExtraTreesRegressor(6, max_depth=7)),
    "boosting-classifier": scikit(lambda: ensemble.GradientBoostingClassifier(n_estimators=8)),
    "boosting-raw-scores": scikit(lambda: ensemble.GradientBoostingClassifier(n_estimators=4), raw_scores=True),
    "boosting-regressor": scikit(lambda: ensemble.GradientBoostingRegressor(n_estimators=90, max_depth=2)),
    "hist-classifier": scikit(lambda: ensemble.HistGradientBoostingClassifier(max_iter=5)),
    "hist-regressor": scikit(lambda: ensemble.HistGradientBoostingRegressor(max_iter=10)),
    "logistic": scikit(linear_model.LogisticRegression),
    "ridge-classifier": scikit(linear_model.RidgeClassifier),
    "linear-svc": scikit(svm.LinearSVC),
    "linear-svr": scikit(svm.LinearSVR),
    "linear": scikit(linear_model.LinearRegression),
    "ridge-two-targets": scikit(linear_model.Ridge, targets=2),
    "lasso": scikit(lambda: linear_model.Lasso(0.01)),
    "standard-sgd": scikit(after(preprocessing.StandardScaler, linear_model.SGDRegressor)),
    "standard-logistic": scikit(after(preprocessing.StandardScaler, linear_model.LogisticRegression)),
    "minmax-forest": scikit(after(preprocessing.MinMaxScaler, forest)),
    "robust-forest": scikit(after(preprocessing.RobustScaler, forest)),
    "normalizer-logistic": scikit(after(preprocessing.Normalizer, linear_model.LogisticRegression)),
    "imputer-ridge": scikit(after(SimpleImputer, linear_model.Ridge)),
    "columns-forest": scikit(after(some_columns, forest)),
    "data-frame": data_frame,
    "xgboost-regressor": xgb(xgboost.XGBRegressor),
    "xgboost-poisson": xgb(xgboost.XGBRegressor, objective="count:poisson"),
    "xgboost-binary": xgb(xgboost.XGBClassifier, 2),
    "xgboost-classes": xgb(xgboost.XGBClassifier, 4),
    "xgboost-ranker": xgb(xgboost.XGBRanker, 4),
    "lightgbm-regressor": lgbm(lightgbm.LGBMRegressor),
    "lightgbm-poisson-split": lgbm(lightgbm.LGBMRegressor, split=3, objective="poisson"),
    "lightgbm-bagging": lgbm(lightgbm.LGBMRegressor, **BAGGING),
    "lightgbm-binary": lgbm(lightgbm.LGBMClassifier, 2),
    "lightgbm-classes": lgbm(lightgbm.LGBMClassifier, 4),
    "lightgbm-ranker": lgbm(lightgbm.LGBMRanker, 4),
    "odd-lightgbm-bagging-classifier": lgbm(lightgbm.LGBMClassifier, 2, **BAGGING),
    "odd-sgd-classifier": scikit(linear_model.SGDClassifier),
    "odd-logistic-doubles": scikit(linear_model.LogisticRegression, np.float64),
    "odd-tree-regressor-doubles": scikit(tree.DecisionTreeRegressor, np.float64),
}


def thresholds(model):
    """Each split's feature and threshold."""
    for node in model.graph.node:
        found = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        for name in ("nodes_values", "nodes_values_as_tensor", "nodes_splits"):
            if name in found:
                values = found[name] if name == "nodes_values" else onnx.numpy_helper.to_array(found[name])
                yield from zip(found.get("nodes_featureids", []), values)


def rows_for(model, random):
    splits = [split for split in thresholds(model) if split[1] != 0]
    for value in model.graph.input:
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        real = dtype if dtype.kind == "f" else np.dtype(np.float64)
        shape = (ROWS, tensor.shape.dim[1].dim_value if len(tensor.shape.dim) > 1 else 1)
        rows = (random.normal(size=shape) * random.choice([0.1, 1, 10], shape)).astype(real)
        rows = np.where(random.random(shape) < 0.3, random.choice([-1, 1, 2, 3, 4, 32, 33, 64, 65, 70], shape), rows)
        rows = rows.astype(real)
        for row in rows[: ROWS // 2] if splits else []:
            for feature, threshold in (splits[i] for i in random.integers(len(splits), size=6)):
                on = real.type(threshold)
                row[feature % shape[1]] = np.nextafter(on, real.type(random.choice([on, on, -np.inf, np.inf])))
        for row in rows[::3]:
            row[random.integers(shape[1])] = random.choice([np.nan, np.nan, 0.0, -0.0, np.inf, -np.inf, 1e-40])
        rows[-3:] = [[0.0], [np.nan], [np.inf]]
        yield (rows if dtype.kind == "f" else np.nan_to_num(rows, posinf=1 << 30, neginf=-1)).astype(dtype).tobytes()


def main(folder, rounds):
    warnings.simplefilter("ignore")
    for kinds, count in ((CONVERTED, rounds), (GRAPHS, 10 * rounds)):
        for kind, make in kinds.items():
            for seed in range(count):
                random = np.random.default_rng([seed, *kind.encode()])
                model = make(random)
                (folder / f"{kind}.{seed}.onnx").write_bytes(model.SerializeToString())
                (folder / f"{kind}.{seed}.rows").write_bytes(b"".join(rows_for(model, random)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 6)
