"""Opens a model's file."""

from __future__ import annotations

import importlib.util
import pickle
import re
import sys
from pathlib import Path
from typing import Any

from .declared import with_declarations
from .errors import ModelError, describe, quote
from .estimator import Estimator
from .folder_modules import FolderModules
from .headers import LoadRequest
from .load_warnings import sklearn_note
from .model import Model
from .observations import Observations
from .user_model import UserModel

# This much of a pickle that cannot be loaded is searched for the version that saved it.
_SEARCHED_BYTES = 16 << 20


def load(request: LoadRequest, modules: FolderModules, observations: Observations) -> Model:
    file = request.file
    implementation = request.parameters.get("implementation", "")
    if file.suffix.lower() == ".py":
        return UserModel(modules.load(file.stem), request, observations)
    # These two are imported only when they are needed, since asyncio alone takes several megabytes.
    if file.name == "model-settings.json":
        from .mlserver_model import MlServerModel

        return MlServerModel(request, modules, observations)
    if file.name.lower() == "mlmodel":
        from .mlflow_model import MlflowModel

        return with_declarations(MlflowModel(file.parent, request.parameters, modules), request.parameters)
    is_catboost = file.suffix.lower() == ".cbm" or implementation.startswith("mlserver_catboost.")
    estimator = _load_catboost(file) if is_catboost else _load_pickle(file)
    return with_declarations(Estimator(estimator, request.parameters), request.parameters)


def _load_catboost(file: Path) -> Any:
    import catboost

    model = catboost.CatBoost().load_model(str(file))
    # The plain class gives raw scores, where a classifier gives labels and a regressor applies its loss's link.
    if len(model.classes_) > 0:
        return catboost.CatBoostClassifier().load_model(str(file))
    if catboost.CatBoost._is_regression_objective(model.get_all_params().get("loss_function", "")):
        return catboost.CatBoostRegressor().load_model(str(file))
    return model


def _load_pickle(file: Path) -> Any:
    try:
        if file.suffix == ".joblib" or importlib.util.find_spec("joblib"):
            import joblib

            return joblib.load(file)
        with file.open("rb") as stream:
            return pickle.load(stream)
    except Exception as error:
        raise ModelError(_why_not_unpickled(file, error)) from error


def _why_not_unpickled(file: Path, error: Exception) -> str:
    cause = describe(error)
    if isinstance(error, ModuleNotFoundError) and "." not in (error.name or "."):
        return cause
    if isinstance(error, AttributeError) and "'__main__'" in str(error):
        name = next((name for name in re.findall(r"'(\w+)'", str(error)) if name != "__main__"), "")
        return (
            f"it needs {quote(name)}, which the script that saved it defined; move that into a module beside the file,"
            " import it from there, and save the model again"
        )
    with file.open("rb") as stream:
        saved = re.search(rb"(?s)_sklearn_version.{1,12}?(\d+\.\d+(?:\.\d+)?)", stream.read(_SEARCHED_BYTES))
    if saved and "sklearn" in sys.modules and not sys.modules["sklearn"].__version__.startswith(saved[1].decode()):
        return f"{sklearn_note(saved[1].decode())}: {cause}"
    if isinstance(error, (ImportError, AttributeError)):
        return f"it may have been saved with other versions of its libraries than this environment has: {cause}"
    return f"the file cannot be unpickled: {cause}"
