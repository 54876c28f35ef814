"""Trains forests with the installed XGBoost and LightGBM, and records what those answer.

    forests.py FOLDER                 the samples of this release of XGBoost, which are kept in the tests' resources
    forests.py FOLDER LIBRARY COUNT   random models of xgboost or lightgbm, from the seeds 0 to COUNT - 1

Beside each model NAME.json, NAME.ubj or NAME.txt it writes NAME.answers. That is JSON with the recipe, rows, the
library's outputs for them, and for a model that was trained on a data frame the same for a frame. If the
file does not tell the categories, the frame is recorded as one that the server must refuse.
"""

from __future__ import annotations

import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xgboost as xgb

RELEASE = tuple(int(part) for part in xgb.__version__.split(".")[:2])
NAMES = ["age", "monthly spend", "city", "plan"]
CATEGORIES: dict[str, list[Any]] = {"city": ["Oslo", "Lima", "Pune", "Köln", "Cairo"], "plan": list(range(5, 400, 10))}
SPECIAL = [np.nan, 0.0, -0.0, np.inf, -np.inf, 1e-36, -1e-36, 1e-45, -1.0, -0.5, 1.7, 63.0, 64.0, 2.0**24, 3e9, -3e38]

XGBOOST_OBJECTIVES = {
    "binary": "binary:logistic reg:logistic binary:logitraw binary:hinge",
    "classes": "multi:softprob multi:softmax",
    "positive": "count:poisson reg:gamma reg:tweedie survival:cox reg:squaredlogerror",
    "real": "reg:squarederror"
    + (" reg:pseudohubererror" if RELEASE >= (1, 1) else "")
    + (" reg:absoluteerror" if RELEASE >= (1, 7) else "")
    + (" reg:quantileerror" if RELEASE >= (2, 0) else ""),
    "interval": "survival:aft" if RELEASE >= (1, 2) else "",
    "ranks": "rank:ndcg rank:pairwise rank:map",
}
LIGHTGBM_OBJECTIVES = {
    "binary": "binary cross_entropy cross_entropy_lambda",
    "classes": "multiclass multiclassova",
    "positive": "poisson gamma tweedie mape",
    "real": "regression regression_l1 huber fair quantile custom",
    "ranks": "lambdarank rank_xendcg",
}

if TYPE_CHECKING:
    # XGBoost 1.2 runs on Python 3.7, which cannot evaluate this.
    Predictor = Callable[[Any], dict[str, Any]]


@dataclass
class Recipe:
    suffix: str
    objective: str
    options: set[str]
    parameters: dict[str, Any] = field(default_factory=dict)
    rounds: int = 4
    rows: int = 24

    @property
    def target(self) -> str:
        table = LIGHTGBM_OBJECTIVES if self.suffix == "txt" else XGBOOST_OBJECTIVES
        return next(kind for kind, names in table.items() if self.objective in names.split())


def training_data(recipe: Recipe, random: np.random.Generator) -> tuple[Any, Any]:
    count = 300
    x = random.normal(size=(count, 4)).round(2)
    x[:, 2] = random.integers(0, 5, count)
    x[:, 3] = random.integers(0, 40, count)
    signal = x[:, 0] - x[:, 1] + random.normal(size=5)[x[:, 2].astype(int)] + x[:, 3] % 3 - 1
    signal += random.normal(size=count) * (3 if "early" in recipe.options else 0.3)
    x[:, :2][random.random((count, 2)) < 0.15] = 0
    if "nan" in recipe.options:
        x[random.random(x.shape) < 0.1] = np.nan
    y = {"binary": signal > 0, "ranks": signal > 0, "real": signal}.get(recipe.target, np.exp(signal / 4)) * 1
    if recipe.target == "classes":
        y = np.argsort(np.argsort(signal)) * recipe.parameters["num_class"] // count
    if "targets" in recipe.options:
        y = np.column_stack([y, np.roll(y, 1), y[::-1]])
    if "sparse" in recipe.options:
        from scipy.sparse import csr_matrix

        return csr_matrix(x), y
    return (as_frame(x, recipe) if "frame" in recipe.options else x), y


def as_frame(x: Any, recipe: Recipe) -> Any:
    frame = pd.DataFrame(x, columns=NAMES)
    if "categories" in recipe.options:
        for name, categories in CATEGORIES.items():
            codes = frame[name].fillna(-1).astype(int)
            ordered = name == "city" and "ordered" in recipe.options
            frame[name] = pd.Categorical.from_codes(codes, categories, ordered=ordered)
    return frame


def train_xgboost_class(recipe: Recipe, x: Any, y: Any, file: Path) -> Predictor:
    classifies = recipe.target in ("binary", "classes") and recipe.objective != "reg:logistic"
    parameters = dict(recipe.parameters, objective=recipe.objective, n_estimators=recipe.rounds, n_jobs=1)
    fit: dict[str, Any] = {"verbose": False}
    if "categories" in recipe.options:
        parameters["enable_categorical"] = True
    if "labels" in recipe.options and classifies:
        y = np.array(["no", "yes", "später", "x", "y"])[y]
    if "early" in recipe.options:
        (parameters if RELEASE >= (1, 6) else fit)["early_stopping_rounds"] = 3
        fit["eval_set"] = [(x[200:], y[200:])]
        x, y = x[:200], y[:200]
    model = (xgb.XGBClassifier if classifies else xgb.XGBRegressor)(**parameters).fit(x, y, **fit)
    if RELEASE[0] == 2:
        # XGBoost 2 expects this of scikit-learn, which has since dropped it.
        model._estimator_type = "classifier" if classifies else "regressor"
    model.save_model(str(file))
    # Before 1.6, predict_proba does not give probabilities for multi:softmax.
    has_probabilities = classifies and (RELEASE >= (1, 6) or recipe.objective != "multi:softmax")
    methods = ["predict", "predict_proba"] if has_probabilities else ["predict"]
    return lambda rows: {method: getattr(model, method)(rows) for method in methods}


def train_xgboost_booster(recipe: Recipe, x: Any, y: Any, file: Path) -> Predictor:
    def matrix(part: slice) -> Any:
        data = xgb.DMatrix(x[part], y[part], **({"enable_categorical": True} if "categories" in recipe.options else {}))
        if recipe.target == "ranks":
            data.set_group([20] * (data.num_row() // 20))
        if recipe.target == "interval":
            data.set_float_info("label_lower_bound", y[part])
            data.set_float_info("label_upper_bound", y[part] * 2)
        return data

    early = {"evals": [(matrix(slice(200, 300)), "test")], "early_stopping_rounds": 3, "verbose_eval": False}
    parameters = dict(recipe.parameters, objective=recipe.objective, nthread=1)
    booster = xgb.train(parameters, matrix(slice(200)), recipe.rounds, **(early if "early" in recipe.options else {}))
    booster.save_model(str(file))
    if RELEASE < (1, 6):
        loaded = xgb.Booster(model_file=str(file))
        return lambda rows: {"predict": loaded.predict(xgb.DMatrix(rows), validate_features=False)}
    # A DMatrix refuses infinities.
    return lambda rows: {"predict": booster.inplace_predict(rows, validate_features=False)}


def train_lightgbm(recipe: Recipe, x: Any, y: Any, file: Path) -> Predictor:
    import lightgbm as lgb

    def squared_error(scores: Any, data: Any) -> tuple[Any, Any]:
        return scores - data.get_label(), np.ones_like(scores)

    parameters = dict(recipe.parameters, objective=recipe.objective, n_jobs=1, verbose=-1, min_data_per_group=3)
    more: dict[str, Any] = {}
    if recipe.objective == "custom":
        parameters["metric"] = "l2"
        if lgb.__version__ < "4":
            more["fobj"] = squared_error
        else:
            parameters["objective"] = squared_error
    if "class" in recipe.options and recipe.objective != "custom":
        kind = lgb.LGBMClassifier if recipe.objective.startswith(("binary", "multi")) else lgb.LGBMRegressor
        booster = kind(n_estimators=recipe.rounds, **parameters).fit(x, y).booster_
    else:
        codes: Any = [2, 3] if "categories" in recipe.options and "frame" not in recipe.options else "auto"
        groups = [[20] * 10, [20] * 5] if recipe.target == "ranks" else [None, None]
        data = lgb.Dataset(x[:200], y[:200], group=groups[0], categorical_feature=codes)
        if "early" in recipe.options:
            more["valid_sets"] = [data.create_valid(x[200:], y[200:], group=groups[1])]
            more["callbacks"] = [lgb.early_stopping(3, verbose=False)]
        booster = lgb.train(parameters, data, recipe.rounds, **more)
    booster.save_model(str(file))
    return lambda rows: {"predict": booster.predict(rows, num_threads=1)}


def thresholds_of(file: Path) -> list[tuple[int, float]]:
    if file.suffix == ".txt":
        lines = [line.partition("=") for line in file.read_text().splitlines()]
        features, values = (
            [word for key, _, words in lines if key == name for word in words.split()]
            for name in ("split_feature", "threshold")
        )
        return [(int(feature), float(value)) for feature, value in zip(features, values)]
    text = file.read_bytes() if file.suffix == ".json" else xgb.Booster(model_file=str(file)).save_raw("json")
    booster = json.loads(text)["learner"]["gradient_booster"]
    return [
        (feature, value)
        for tree in booster.get("gbtree", booster)["model"]["trees"]
        for feature, value, child in zip(tree["split_indices"], tree["split_conditions"], tree["left_children"])
        if child != -1 and feature < len(NAMES)
    ]


def usual_rows(count: int, random: np.random.Generator) -> Any:
    return np.column_stack([random.normal(size=(count, 2)).round(2), random.integers(0, [5, 40], (count, 2))])


def hard_rows(recipe: Recipe, file: Path, random: np.random.Generator) -> Any:
    """A third are usual, a third have values on and beside thresholds, and a third have special values."""
    dtype = np.float64 if recipe.suffix == "txt" else np.float32
    rows = usual_rows(recipe.rows, random).astype(dtype)
    thresholds = thresholds_of(file)
    for row in rows[1::3] if thresholds else []:
        for index in random.integers(0, len(thresholds), 4):
            feature, value = thresholds[index]
            row[feature] = np.nextafter(dtype(value), dtype(random.choice([value, value, -np.inf, np.inf])))
    zero = float(np.float32(1e-35))
    special = [value for value in [*SPECIAL, zero, -zero] if RELEASE >= (1, 6) or not np.isinf(value)]
    for row in rows[2::3]:
        row[random.integers(0, 4, 2)] = random.choice([*special, np.nan, np.nan], 2)
    return rows


def tensors(outputs: dict[str, Any]) -> list[dict[str, Any]]:
    types = {"float32": "FP32", "float64": "FP64", "int32": "INT32", "int64": "INT64"}
    return [
        {
            "name": name,
            "datatype": types.get(values.dtype.name, "BYTES"),
            "shape": list(values.reshape(len(values), -1).shape),
            "data": values.ravel().tolist(),
        }
        for name, values in outputs.items()
    ]


def write(recipe: Recipe, folder: Path, name: str, random: np.random.Generator) -> None:
    file = folder / f"{name}.{recipe.suffix}"
    xgboost = train_xgboost_class if "class" in recipe.options else train_xgboost_booster
    predict = (train_lightgbm if recipe.suffix == "txt" else xgboost)(recipe, *training_data(recipe, random), file)
    rows = hard_rows(recipe, file, random)
    answers: dict[str, Any] = {
        "recipe": f"{recipe.objective} {sorted(recipe.options)} {recipe.parameters}",
        "matrix": {"inputs": tensors({"input-0": rows}), "outputs": tensors(predict(rows))},
    }
    if "frame" in recipe.options:
        frame = as_frame(usual_rows(recipe.rows // 3, random), recipe)
        frame.loc[0, "age"] = np.nan
        if "categories" in recipe.options:
            # A caller's frame has other codes than the training's. Only LightGBM takes a name that it has not seen.
            cities = list(frame["city"])[:-1] + ["Atlantis" if recipe.suffix == "txt" else "Köln"]
            frame["city"] = pd.Categorical(cities)
        columns = {column: np.array(list(frame[column])) for column in reversed(NAMES)}
        if "categories" not in recipe.options or recipe.suffix == "txt" or RELEASE >= (3, 4):
            answers["frame"] = {"inputs": tensors(columns), "outputs": tensors(predict(frame))}
        else:
            answers["refused"] = {"inputs": tensors(columns), "outputs": []}
    file.with_suffix(".answers").write_text(json.dumps(answers, separators=(",", ":")) + "\n")


def random_recipe(library: str, seed: int, random: np.random.Generator) -> Recipe:
    def chance(probability: float) -> bool:
        return bool(random.random() < probability)

    # Classifiers have the most cases, so they come up more often.
    table = LIGHTGBM_OBJECTIVES if library == "lightgbm" else XGBOOST_OBJECTIVES
    objectives = " ".join([*table.values(), table["classes"], table["binary"].split()[0]]).split()
    suffix = "txt" if library == "lightgbm" else "ubj" if RELEASE >= (1, 6) and chance(0.5) else "json"
    options = {option for option in ("class", "nan", "frame", "categories") if chance(0.5)}
    options |= {option for option in ("early", "sparse") if chance(0.2)}
    recipe = Recipe(suffix, objectives[seed % len(objectives)], options, rounds=int(random.integers(1, 15)), rows=150)
    if recipe.target in ("ranks", "interval"):
        options.discard("class")
    if "sparse" in options:
        options -= {"frame", "categories"}
    if recipe.target == "classes":
        recipe.parameters["num_class"] = int(random.integers(3 if "class" in options and suffix == "txt" else 2, 6))
    recipe.parameters.update(max_depth=int(random.integers(1, 8)), learning_rate=0.4)
    (vary_lightgbm if library == "lightgbm" else vary_xgboost)(recipe, chance)
    return recipe


def vary_xgboost(recipe: Recipe, chance: Callable[[float], bool]) -> None:
    options, parameters = recipe.options, recipe.parameters
    if RELEASE < (1, 6):
        options -= {"categories", "frame"}
        options |= {"labels"} if chance(0.5) else set()
    if "categories" in options:
        options.add("frame")
    exact = "categories" not in options and recipe.objective not in ("reg:absoluteerror", "reg:quantileerror")
    parameters["tree_method"] = "exact" if exact and chance(0.4) else "hist"
    if recipe.objective == "reg:quantileerror":
        parameters["quantile_alpha"] = np.array([0.45, 0.5, 0.55] if chance(0.7) else [0.3])
    if recipe.objective in ("reg:squarederror", "binary:logistic", "reg:logistic") and RELEASE >= (1, 6):
        options |= {"targets"} if chance(0.5) else set()
    vectors = ("targets" in options or recipe.target == "classes") and RELEASE >= (2, 0) and chance(0.5)
    if vectors and ("categories" not in options or RELEASE >= (3, 4)):
        parameters.update(multi_strategy="multi_output_tree", tree_method="hist")
        parameters.update({"booster": "dart", "rate_drop": 0.4} if RELEASE >= (3, 4) and chance(0.3) else {})
    elif chance(0.2):
        parameters.update(booster="dart", rate_drop=0.4)
    elif chance(0.25) and recipe.objective not in ("reg:absoluteerror", "reg:quantileerror"):
        parameters.update(num_parallel_tree=3, subsample=0.7)
    if chance(0.3):
        # The exact method prunes by gamma, and the larger one leaves single leaves.
        parameters["gamma"] = 2 if chance(0.8) else 1e6
    if chance(0.3):
        parameters["base_score"] = 0.3 if chance(0.7) or not recipe.objective.endswith("logistic") else 1e-7
    if "class" in options and RELEASE < (2, 0) and "sparse" not in options and chance(0.3):
        parameters["missing"] = -1.0 if chance(0.5) else 0.0


def vary_lightgbm(recipe: Recipe, chance: Callable[[float], bool]) -> None:
    parameters = recipe.parameters
    parameters["min_child_samples"] = 3
    if chance(0.15) and recipe.objective != "custom":
        parameters.update(boosting_type="rf", subsample=0.7, subsample_freq=1)
    elif chance(0.2):
        parameters.update(boosting_type="dart", drop_rate=0.4)
    elif chance(0.3) and recipe.objective not in ("regression_l1", "quantile", "mape"):
        parameters["linear_tree"] = True
    for name, value in (("zero_as_missing", True), ("use_missing", False), ("reg_sqrt", True), ("sigmoid", 0.7)):
        if chance(0.25) and not (name == "zero_as_missing" and "linear_tree" in parameters):
            parameters[name] = value
    if chance(0.07):
        parameters["min_split_gain"] = 1e9
    if chance(0.3):
        recipe.options.add("ordered")


def samples() -> dict[str, Recipe]:
    small = {"max_depth": 3, "tree_method": "hist"}
    three = {"num_class": 3, "max_depth": 2}
    if RELEASE < (1, 6):
        return {
            "xgboost-1-2-labels": Recipe("json", "binary:logistic", {"class", "labels", "early"}, {"max_depth": 2}, 20),
            "xgboost-1-2-logitraw": Recipe("json", "binary:logitraw", set(), {"max_depth": 2, "base_score": 0.3}, 2),
        }
    if RELEASE < (2, 0):
        dart = {"booster": "dart", "rate_drop": 0.5, "missing": -1.0, "max_depth": 3, "gamma": 5}
        return {"xgboost-1-dart": Recipe("json", "reg:squarederror", {"class", "nan"}, dart)}
    if RELEASE < (3, 0):
        vectors = dict(small, multi_strategy="multi_output_tree")
        return {"xgboost-2-vectors": Recipe("ubj", "reg:squarederror", {"targets"}, vectors, 2)}
    if RELEASE < (3, 4):
        return {"xgboost-3-2-categories": Recipe("ubj", "reg:squarederror", {"frame", "categories"}, small, 2)}
    linear = {"linear_tree": True, "sigmoid": 0.7, "num_leaves": 4}
    return {
        "xgboost-classifier": Recipe("json", "binary:logistic", {"class", "nan"}, small),
        "xgboost-regressor": Recipe("ubj", "reg:squarederror", {"class", "frame"}, small),
        "xgboost-multiclass": Recipe("ubj", "multi:softprob", {"class"}, three, 2),
        "xgboost-categories": Recipe("json", "binary:logistic", {"class", "frame", "categories", "nan"}, small),
        "xgboost-early-booster": Recipe("json", "reg:squarederror", {"early"}, {"max_depth": 2, "eta": 1}, 20),
        "lightgbm-binary": Recipe("txt", "binary", {"nan"}, {"num_leaves": 6}),
        "lightgbm-multiclass": Recipe("txt", "multiclass", set(), dict(three, zero_as_missing=True), 2),
        "lightgbm-categories": Recipe("txt", "regression", {"frame", "categories", "nan"}, {"num_leaves": 8}),
        "lightgbm-linear": Recipe("txt", "binary", {"nan", "frame", "categories", "ordered"}, linear),
    }


def main(folder: str, library: str = "", count: str = "0") -> None:
    warnings.simplefilter("ignore")
    for name, recipe in {} if library else samples().items():
        write(recipe, Path(folder), name, np.random.default_rng(1))
    for seed in range(int(count)):
        random = np.random.default_rng(seed)
        recipe = random_recipe(library, seed, random)
        try:
            write(recipe, Path(folder), f"{library}-{RELEASE[0]}-{RELEASE[1]}-{seed}", random)
        except Exception as error:
            raise RuntimeError(f"seed {seed}: {recipe}") from error


if __name__ == "__main__":
    main(*sys.argv[1:])
