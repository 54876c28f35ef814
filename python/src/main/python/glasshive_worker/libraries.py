"""What differs between the libraries whose estimators are served."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

from .features import Features

METHODS = ("predict", "predict_proba", "transform")
# The attributes of scikit-learn's estimators that hand their input on to a pipeline or a column transformer.
_PARTS = (
    "steps",
    "transformers",
    "transformer_list",
    "best_estimator_",
    "named_estimators_",
    "calibrated_classifiers_",
    "regressor_",
)


def library_of(estimator: object) -> str:
    """Returns the boosting library that the estimator's class or one of its bases is from, or nothing."""
    packages = (base.__module__.partition(".")[0] for base in type(estimator).__mro__)
    return next((package for package in packages if package in ("xgboost", "lightgbm", "catboost")), "")


def methods_of(estimator: Any) -> dict[str, Callable[[Any], Any]]:
    methods = {name: getattr(estimator, name) for name in METHODS if hasattr(estimator, name)}
    library = library_of(estimator)
    if library == "xgboost" and hasattr(estimator, "inplace_predict"):
        # A Booster's own predict takes only a DMatrix.
        return {"predict": estimator.inplace_predict}
    if library == "catboost":
        # It ignores OMP_NUM_THREADS.
        return {name: functools.partial(method, thread_count=1) for name, method in methods.items()}
    return methods


def features_of(estimator: Any) -> Features:
    library = library_of(estimator)
    if library == "xgboost":
        return _xgboost(estimator.get_booster() if hasattr(estimator, "get_booster") else estimator)
    if library == "lightgbm":
        return _lightgbm(getattr(estimator, "booster_", estimator))
    if library == "catboost":
        return Features(len(estimator.feature_names_), _unless_generated(estimator.feature_names_, ""))
    if getattr(estimator, "steps", None) and library_of(estimator.steps[0][1]):
        return features_of(estimator.steps[0][1])
    wrapped = _wrapped_by(estimator)
    if wrapped is not None and (inner := features_of(wrapped)).has_categories:
        return inner
    names = [str(name) for name in getattr(estimator, "feature_names_in_", ())]
    composite = any(hasattr(estimator, parts) for parts in _PARTS)
    return Features(getattr(estimator, "n_features_in_", None), names, needs_frame=bool(names) and composite)


def _wrapped_by(estimator: Any) -> Any:
    """The estimator to which a search, a calibration or a transformed target hands its input unchanged, or None."""
    calibrated = getattr(estimator, "calibrated_classifiers_", None)
    if calibrated:
        return getattr(calibrated[0], "estimator", None)
    return getattr(estimator, "best_estimator_", getattr(estimator, "regressor_", None))


def _xgboost(booster: Any) -> Features:
    names = list(booster.feature_names or ())
    categorical = [name for name, kind in zip(names, booster.feature_types or ()) if kind == "c"]
    features = Features(booster.num_features(), names, categorical=categorical)
    # Without the categories of training, XGBoost would number a request's own, and answer wrongly.
    if categorical and (not hasattr(booster, "get_categories") or booster.get_categories().empty()):
        features.why_no_columns = "the model does not hold its categories, as XGBoost does since 3.1, so it takes only a matrix with their codes"
    elif categorical:
        firsts = functools.cache(lambda: _first_categories(booster))
        features.any_category = lambda name: firsts()[name]
    return features


def _first_categories(booster: Any) -> dict[str, Any]:
    """XGBoost's own export of the categories needs pyarrow."""
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    firsts = {}
    for name, saved in zip(booster.feature_names, trees.get("gbtree", trees)["model"]["cats"]["enc"]):
        if saved.get("offsets"):
            firsts[name] = bytes(byte & 0xFF for byte in saved["values"][: saved["offsets"][1]]).decode()
        elif saved["values"]:
            firsts[name] = saved["values"][0]
    return firsts


def _lightgbm(booster: Any) -> Features:
    names = _unless_generated(booster.feature_name(), "Column_")
    features = Features(booster.num_feature(), names)
    if names and booster.pandas_categorical:
        # LightGBM refuses a frame with another number of such columns than it was trained on.
        infos = booster.dump_model(num_iteration=1)["feature_infos"]
        indices = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ()
        features.categorical = [
            name for i, name in enumerate(names) if i in indices or infos.get(name, {}).get("values")
        ]
        # Ordered categories are no categorical features, and columns of integers may be.
        if len(features.categorical) != len(booster.pandas_categorical):
            features.categorical_count = len(booster.pandas_categorical)
    return features


def _unless_generated(names: Sequence[str], prefix: str) -> list[str]:
    return [] if all(name == f"{prefix}{i}" for i, name in enumerate(names)) else list(names)
