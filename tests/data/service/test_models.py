"""Models that are given as Python objects. Each one's own methods give the right answer."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from drip_tf import DripError
from drip_tf.data.labels import Label
from drip_tf.data.service import Service

ROLES = {"private": ["sex"], "public": ["approved"]}
LIGHTGBM = {"verbose": -1, "num_threads": 1, "num_iterations": 5}


def decided(service, records):
    return np.array(service.rule.decisions)[service.decisions(records)].tolist()


def as_task(values):
    return Label.of(pd.Series(values), "task")


@pytest.fixture(scope="module")
def people(rows, bands):
    sex = np.where(rows["hours per week"] > 0, "male", "female")
    return rows.assign(sex=sex, approved=bands("no", "yes"))


@pytest.fixture(scope="module")
def pipeline(people):
    encode = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression())
    return model.fit(people[["sex", "debt", "net pay"]], people["approved"])


@pytest.mark.parametrize("as_method", [False, True])
def test_a_pipeline_gets_its_columns_whatever_their_order_and_case(people, pipeline, as_method):
    shouted = people.rename(columns=str.upper)
    service = Service.of(pipeline.predict_proba if as_method else pipeline, shouted)
    assert (service.columns, service.classes) == (["SEX", "DEBT", "NET PAY"], ("no", "yes"))
    np.testing.assert_allclose(service.scores(shouted), pipeline.predict_proba(people))


@pytest.mark.parametrize("columns", [["debt", "net pay"], ["debt", "sex", "net pay"]])
def test_a_model_fitted_on_an_array_gets_the_inputs_that_its_width_allows(people, columns):
    table = people[["debt", "sex", "net pay", "approved"]].assign(sex=people["sex"] == "male")
    model = LinearRegression().fit(table[columns].to_numpy(float), table["debt"])
    service = Service.of(model, table, **ROLES)
    assert (service.columns, service.classes) == (columns, None)
    np.testing.assert_allclose(service.scores(table)[:, 0], table["debt"])


@pytest.mark.parametrize("names", [("yes", "no"), (2, 1), ("c", "a", "b"), (4, 3, 2, 1)])
@pytest.mark.parametrize(
    "model",
    [
        RidgeClassifier(),
        SGDClassifier(random_state=0),
        SVC(),
        SVC(decision_function_shape="ovo"),
        lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_estimator_decides_as_it_predicts(rows, bands, model, names):
    model.fit(rows, bands(*names))
    service = Service.of(model, rows[:400])
    assert decided(service, rows.iloc[:, ::-1]) == list(map(str, model.predict(rows)))


def test_margins_are_cut_at_zero_or_at_the_owners_threshold(rows, bands):
    model = RidgeClassifier().fit(rows, bands("no", "yes"))
    margins = model.decision_function(rows)
    for threshold, cut in [(None, 0), (-0.3, -0.3)]:
        service = Service.of(model, rows, threshold=threshold)
        np.testing.assert_allclose(service.scores(rows)[:, 1], margins)
        assert service.decisions(rows).tolist() == (margins > cut).tolist()


def test_a_models_own_threshold_is_found(rows, bands):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.8)
    model.fit(rows, bands("no", "yes"))
    service = Service.of(model, rows)
    assert service.rule.threshold == pytest.approx(0.8, abs=0.01)
    assert decided(service, rows) == model.predict(rows).tolist()


@pytest.mark.parametrize(
    ("objective", "names"), [("binary", (0, 1)), ("multiclass", (0, 1, 2)), ("l2", (0, 5, 9))]
)
def test_a_lightgbm_booster_is_fed_by_name(rows, bands, objective, names):
    classes = len(names) if objective == "multiclass" else 1
    settings = {"objective": objective, "num_class": classes, **LIGHTGBM}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, bands(*names)))
    expected = booster.predict(rows).reshape(len(rows), -1)
    table = rows.iloc[:, ::-1].assign(more=1)
    service = Service.of(booster, table)
    assert service.rule.probabilities == (objective != "l2")
    np.testing.assert_allclose(service.scores(table)[:, -classes:], expected)


@pytest.mark.parametrize(
    ("objective", "decide"),
    [
        ("binary:logistic", lambda answer: answer > 0.5),
        ("binary:logitraw", lambda answer: answer > 0),
        ("binary:hinge", lambda answer: answer),
        ("multi:softprob", lambda answer: answer.argmax(axis=1)),
        ("multi:softmax", lambda answer: answer),
    ],
)
def test_an_xgboost_booster_is_fed_by_name(rows, bands, objective, decide):
    settings = {"num_class": 3} if objective.startswith("multi") else {}
    matrix = xgboost.DMatrix(rows, bands(0, 1, 2) if settings else bands(0, 1))
    booster = xgboost.train({"objective": objective, "nthread": 1, **settings}, matrix, 5)
    table = rows.iloc[:, ::-1].assign(more=1)
    decisions = Service.of(booster, table).decisions(table)
    assert decisions.tolist() == decide(booster.predict(matrix)).tolist()


def test_boosters_and_their_estimators_that_were_fitted_on_arrays_are_fed_in_order(rows, amount):
    vectors = rows.to_numpy()
    light = lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1).fit(vectors, amount)
    extreme = xgboost.XGBRegressor(n_estimators=5, n_jobs=1).fit(vectors, amount)
    for estimator, booster in [(light, light.booster_), (extreme, extreme.get_booster())]:
        for model in (estimator, booster):
            for records in (rows, vectors):
                scores = Service.of(model, records).scores(records)
                np.testing.assert_allclose(scores[:, 0], estimator.predict(vectors))


def test_a_booster_still_gets_categories_from_rows_that_hold_them_as_text(people):
    table = people[["sex", "debt"]].astype({"sex": "category"})
    matrix = xgboost.DMatrix(table, people["hours per week"], enable_categorical=True)
    booster = xgboost.train({"nthread": 1}, matrix, 5)
    men = people["sex"] == "male"
    scores = Service.of(booster, table).scores(people[men])
    np.testing.assert_allclose(scores[:, 0], booster.predict(matrix)[men])


def margin(table):
    return 2 * table["net pay"] - table["debt"]


@pytest.mark.parametrize(
    "function",
    [
        margin,
        lambda table: expit(margin(table)),
        lambda table: np.c_[expit(-margin(table)), expit(margin(table))],
        lambda table: np.c_[table["debt"], 2 * table["net pay"]],
        lambda table: pd.DataFrame({"Yes": expit(margin(table)), "No": expit(-margin(table))}),
        lambda table: {"embedding": table.to_numpy(), "logits": margin(table)},
        lambda table: margin(table) > 0,
        lambda table: (margin(table) > 0).astype(int).tolist(),
        lambda table: np.where(margin(table) > 0, "Yes", "No"),
    ],
    ids=["margin", "chance", "chances", "logits", "table", "outputs", "booleans", "codes", "names"],
)
def test_a_function_decides_alike_in_whatever_form_it_answers(rows, bands, function):
    service = Service.of(function, rows, task=as_task(bands("no", "yes")))
    assert decided(service, rows) == np.where(margin(rows) > 0, "yes", "no").tolist()


def test_a_regression_on_zero_and_one_is_not_taken_for_a_margin(rows, bands):
    model = LinearRegression().fit(rows, bands(0, 1))
    for given in (model, lambda table: model.predict(table)):
        assert Service.of(given, rows, task=as_task(bands(0, 1))).rule.threshold is None


def test_a_class_that_raw_records_never_got_is_no_known_decision(rows):
    service = Service.of(lambda table: np.sign(table["debt"]).map({-1: "a", 1: "b", 0: "c"}), rows)
    flips = service.rule.flips(service.scores(rows[:1]), service.scores(rows[:1] * 0))
    assert flips["release_decision"].tolist() == ["another class"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda table: np.full(len(table), 0.3), "gives all of 600 raw records the same answer"),
        (lambda table: ["no"] * len(table), "the same answer"),
        (lambda table: table["debt"].where(table["debt"] > 0), "not numbers"),
        (lambda table: np.arange(7), "an answer of shape"),
        (lambda table: table["absent"], "failed on the columns .* KeyError"),
        (LogisticRegression(), "NotFittedError"),
        (7, "takes a fitted model"),
    ],
)
def test_a_model_that_cannot_read_the_rows_says_why(people, model, message):
    with pytest.raises(DripError, match=message):
        Service.of(model, people, **ROLES)


def test_a_column_that_the_model_reads_must_be_there(people, pipeline):
    with pytest.raises(DripError, match='no column "debt"'):
        Service.of(pipeline, people.drop(columns="debt"))
    with pytest.raises(DripError, match="reads debt, which these rows lack"):
        Service.of(pipeline, people).scores(people.drop(columns="debt"))
