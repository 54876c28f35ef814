import pickle

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from client import Failure

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
Y = (X[:, 0] > X[:, 1]).astype(int)
FRAME = pd.DataFrame({"net pay": X[:, 0], "city": RANDOM.choice(["Oslo", "Bern", "Åre"], 200), "plan": Y * 10 + 5})
TARGET = X[:, 0] + 3 * (FRAME.city == "Oslo") + 2 * Y
CATEGORIES = FRAME.astype({"city": "category", "plan": "category"})


@pytest.fixture
def load(worker, tmp_path):
    def save_and_load(estimator, **parameters):
        joblib.dump(estimator, tmp_path / "model.joblib")
        return worker.load(tmp_path / "model.joblib", **parameters)

    return save_and_load


def columns(frame):
    return {name: frame[name].to_numpy() for name in reversed(frame.columns)}


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected.reshape(len(expected), -1), strict=True)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        xgboost.XGBClassifier(n_estimators=3, n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1),
        catboost.CatBoostClassifier(3, thread_count=1, verbose=0, allow_writing_files=False),
    ],
)
def test_a_classifier_gives_its_library_s_answers(worker, load, estimator):
    model = load(estimator.fit(X, Y))

    assert list(worker.run(model, {"any": X})) == ["predict"]
    outputs = worker.run(model, {"any": X}, ["predict_proba", "predict"])
    assert_same(outputs["predict"], estimator.predict(X))
    assert_same(outputs["predict_proba"], estimator.predict_proba(X))
    assert worker.content_types == ["np", "np"]


def test_boosters(worker, load):
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, Y), 3)
    assert_same(worker.run(load(booster), {"x": X})["predict"], booster.predict(xgboost.DMatrix(X)))
    booster = lightgbm.train({"num_threads": 1, "verbose": -1}, lightgbm.Dataset(X, Y), 3)
    assert_same(worker.run(load(booster), {"x": X})["predict"], booster.predict(X))


@pytest.mark.parametrize(
    ("kind", "loss"), [(catboost.CatBoostClassifier, "Logloss"), (catboost.CatBoostRegressor, "Poisson")]
)
def test_catboost_s_own_file(worker, tmp_path, kind, loss):
    estimator = kind(3, loss_function=loss, cat_features=["city"], thread_count=1, verbose=0, allow_writing_files=False)
    estimator.fit(FRAME, Y).save_model(str(tmp_path / "model.cbm"))

    assert_same(worker.run(worker.load(tmp_path / "model.cbm"), columns(FRAME))["predict"], estimator.predict(FRAME))


@pytest.mark.parametrize(
    "estimator",
    [
        xgboost.XGBRegressor(n_estimators=5, n_jobs=1, enable_categorical=True),
        lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1, min_data_per_group=5),
    ],
)
def test_a_request_with_one_of_the_categories_gets_the_answer_of_training(worker, load, estimator):
    model = load(estimator.fit(CATEGORIES, TARGET))
    rows = (FRAME.city == "Oslo") & (FRAME.plan == 15)

    assert_same(worker.run(model, columns(FRAME[rows]))["predict"], estimator.predict(CATEGORIES)[rows])


@pytest.mark.parametrize("wrap", [lambda inner: GridSearchCV(inner, {}, cv=2), CalibratedClassifierCV])
@pytest.mark.parametrize(
    "inner",
    [
        xgboost.XGBClassifier(n_estimators=3, n_jobs=1, enable_categorical=True),
        lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1, min_data_per_group=5),
    ],
)
def test_categories_reach_a_wrapped_booster(worker, load, wrap, inner):
    estimator = wrap(inner).fit(CATEGORIES, Y)

    outputs = worker.run(load(estimator), columns(FRAME), ["predict_proba"])

    assert_same(outputs["predict_proba"], estimator.predict_proba(CATEGORIES))


def test_xgboost_takes_a_row_whose_categories_are_missing(worker, load):
    estimator = xgboost.XGBRegressor(n_estimators=5, n_jobs=1, enable_categorical=True).fit(CATEGORIES, TARGET)
    row = CATEGORIES[:1].copy()
    row.loc[0, ["city", "plan"]] = np.nan

    given = {"net pay": X[:1, 0], "city": ["null"], "plan": [np.nan]}

    assert_same(worker.run(load(estimator), given, types={"city": "pd_json"})["predict"], estimator.predict(row))


def test_lightgbm_s_categories_need_not_be_its_categorical_features(worker, load):
    def fit(frame, **options):
        return lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1).fit(frame, TARGET, **options)

    ordered = CATEGORIES.assign(city=CATEGORIES.city.cat.as_ordered())
    for frame, options in [(ordered, {}), (FRAME.astype({"city": "category"}), {"categorical_feature": [1, 2]})]:
        estimator = fit(frame, **options)
        assert_same(worker.run(load(estimator), columns(FRAME))["predict"], estimator.predict(frame))
    with pytest.raises(Failure, match="takes only a matrix with their codes"):
        worker.run(load(fit(CATEGORIES.assign(plan=CATEGORIES.plan.cat.as_ordered()))), columns(FRAME))


def test_columns_are_matched_by_name(worker, load):
    encode = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough")
    pipeline = make_pipeline(encode, LinearRegression()).fit(FRAME, TARGET)
    model = load(pipeline)
    given = columns(FRAME)

    assert_same(worker.run(model, given)["predict"], pipeline.predict(FRAME))
    for inputs, cause in [
        ({"city": given["city"], "plan": Y, "pay": Y}, "lacks the column 'net pay', and the model has no column 'pay'"),
        ({**given, "city": ["Oslo"]}, "column 'city' has 1 rows, and 'plan' has 200"),
        ({**given, "city": ["Rome"] * 200}, "unknown categories.*Rome"),
        ({"x": X[:, :2]}, r"has the shape \[200, 2\], and the model takes \[-1, 3\], or one input for each of 'net"),
    ]:
        with pytest.raises(Failure, match=cause) as failure:
            worker.run(model, inputs)
        assert failure.value.invalid


@pytest.mark.parametrize("missing", ["null", "NaN"])
def test_a_missing_text_gets_the_same_answer_alone_as_among_others(worker, load, missing):
    frame = pd.DataFrame({"city": ["Oslo", None, "Bern"], "x": [1.0, 2.0, 3.0]})
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["city"]))
    pipeline = make_pipeline(encode, LinearRegression()).fit(frame, [1, 20, 3])

    outputs = worker.run(load(pipeline), {"city": [missing], "x": [2.0]}, types={"city": "pd_json"})

    assert_same(outputs["predict"], pipeline.predict(frame)[1:2])


def test_a_matrix_gets_the_names_that_a_pipeline_selects_by(worker, load):
    frame = pd.DataFrame(X, columns=list("abc"))
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["c", "a"])), LinearRegression()).fit(frame, Y)

    assert_same(worker.run(load(pipeline), {"x": X})["predict"], pipeline.predict(frame))


def test_columns_without_known_names_need_the_content_type(worker, load):
    estimator = LogisticRegression().fit(X, Y)
    given = dict(zip("cba", X.T))

    assert_same(worker.run(load(estimator, content_type="pd"), given)["predict"], estimator.predict(X))
    with pytest.raises(Failure, match="content type 'pd'"):
        worker.run(load(estimator), given)


@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_text(worker, load, shape):
    texts = ["très bon", "very bad"]
    model = load(make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, ["oui", "non"]))

    assert worker.run(model, {"text": np.reshape(texts, shape)})["predict"].tolist() == [[b"oui"], [b"non"]]


def test_transformers_give_a_dense_matrix_or_one_output_for_each_column(worker, load):
    encoder = OneHotEncoder().fit([["a"], ["b"]])
    assert worker.run(load(encoder), {"x": [["b"]]})["transform"].tolist() == [[0, 1]]

    frames = make_column_transformer(("passthrough", ["city", "plan"]), verbose_feature_names_out=False)
    outputs = worker.run(load(frames.set_output(transform="pandas").fit(FRAME)), columns(FRAME))
    assert (list(outputs), worker.content_types) == (["city", "plan"], ["str", None])
    assert_same(outputs["plan"], FRAME.plan.to_numpy())


def test_predict_fn_sets_the_usual_output(worker, load):
    assert list(worker.run(load(LogisticRegression().fit(X, Y), predict_fn="predict_proba"), {"x": X})) == [
        "predict_proba"
    ]
    with pytest.raises(Failure, match="predict_fn is 'predict_proba', which a LinearRegression does not have"):
        load(LinearRegression().fit(X, Y), predict_fn="predict_proba")


def test_a_pickle_of_another_version_says_so(worker, tmp_path, monkeypatch):
    monkeypatch.setattr(sklearn.base, "__version__", "0.19.2")
    saved = pickle.dumps(LogisticRegression().fit(X, Y), 2)
    note = f"it was saved with scikit-learn 0.19.2, and this environment has {sklearn.__version__}"
    file = tmp_path / "model.pkl"

    file.write_bytes(saved)
    for _ in range(2):
        worker.load(file)
        assert worker.loaded.texts(2) == [note]
    file.write_bytes(saved.replace(b"._logistic", b".logistic"))
    with pytest.raises(Failure, match=f"^{note}: .*sklearn.linear_model.logistic"):
        worker.load(file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"cabsent_package\nModel\n.", "^it needs the Python package 'absent_package'"),
        (b"c__main__\nCleaner\n.", "^it needs 'Cleaner', which the script that saved it defined"),
        (pickle.dumps({}), "holds a dict, which has none of the methods"),
        (b"", "cannot be unpickled: EOFError"),
    ],
)
def test_a_file_that_cannot_be_served_names_the_cause(worker, tmp_path, content, cause):
    (tmp_path / "model.pkl").write_bytes(content)

    with pytest.raises(Failure, match=cause):
        worker.load(tmp_path / "model.pkl")
