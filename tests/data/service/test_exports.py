"""Real exports to ONNX. The model that was exported gives the right answer."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from exports import by_nodes, by_onnxmltools, by_skl2onnx
from onnx.helper import make_node
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OneHotEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from drip_tf import DripError
from drip_tf.data.labels import Label
from drip_tf.data.service import Service

TREES = {"n_estimators": 5, "max_depth": 3, "n_jobs": 1}
CODINGS = [("no", "yes"), (2, 1), (1, -1), ("low", "Mid", "high"), (3, 2, 1), (*range(1, 13),)]


def decided(service, records):
    return np.array(service.rule.decisions)[service.decisions(records)].tolist()


def spelled(labels):
    return [str(label) for label in labels]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "service.onnx"


@pytest.mark.parametrize("names", CODINGS)
@pytest.mark.parametrize("zipmap", [True, False, "columns"])
def test_every_class_keeps_its_name_and_probability(rows, bands, path, zipmap, names):
    model = LogisticRegression().fit(rows.to_numpy(), bands(*names))
    service = Service.of(by_skl2onnx(model, path, 3, zipmap=zipmap), rows)
    assert list(service.classes) == spelled(model.classes_)
    np.testing.assert_allclose(service.scores(rows), model.predict_proba(rows.values), atol=1e-5)


@pytest.mark.parametrize("names", [("yes", "no"), (2, 1), ("c", "a", "b"), (4, 3, 2, 1)])
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (RidgeClassifier(), {}),
        (SGDClassifier(random_state=0), {"zipmap": False}),
        (SGDClassifier(random_state=0), {"zipmap": True}),
        (LinearSVC(), {}),
        (SVC(), {}),
        (SVC(decision_function_shape="ovo"), {"zipmap": False}),
        (LogisticRegression(), {"raw_scores": True}),
        (GradientBoostingClassifier(n_estimators=5), {"raw_scores": True, "zipmap": False}),
        (RandomForestClassifier(4, random_state=0), {"zipmap": False}),  # its votes tie
        (GaussianNB(), {"zipmap": False, "output_class_labels": True}),
    ],
    ids=str,
)
def test_an_export_decides_as_its_model_does(rows, bands, path, model, options, names):
    model.fit(rows.to_numpy(), bands(*names))
    service = Service.of(by_skl2onnx(model, path, 3, **options), rows[:400])
    assert decided(service, rows) == spelled(model.predict(rows.to_numpy()))


@pytest.mark.parametrize("model", [RidgeClassifier(), SGDClassifier(random_state=0), SVC()])
def test_exported_margins_are_the_models_own_and_are_cut_at_zero(rows, bands, path, model):
    model.fit(rows.to_numpy(), bands("no", "yes"))
    service = Service.of(by_skl2onnx(model, path, 3), rows)
    assert (service.rule.margins, service.rule.threshold) == (True, 0)
    margins = model.decision_function(rows.to_numpy())
    np.testing.assert_allclose(service.scores(rows)[:, 1], margins, atol=1e-4)


@pytest.mark.parametrize("names", CODINGS)
def test_xgboosts_positions_get_the_names_of_the_tasks_classes(rows, bands, path, names):
    encoder = LabelEncoder().fit(names)
    model = xgboost.XGBClassifier(**TREES).fit(rows.to_numpy(), encoder.transform(bands(*names)))
    task = Label.of(pd.Series(bands(*names)), "band")
    service = Service.of(by_onnxmltools(model, path, 3), rows, task=task)
    assert [name.lower() for name in service.classes] == [str(c).lower() for c in encoder.classes_]
    np.testing.assert_allclose(service.scores(rows), model.predict_proba(rows.values), atol=1e-5)


def test_positions_that_the_owner_gave_in_an_order_of_their_own_are_found(rows, bands, path):
    model = xgboost.XGBClassifier(**TREES).fit(rows.to_numpy(), bands(0, 1, 2))
    task = Label.of(pd.Series(bands("low", "mid", "high")), "band")
    service = Service.of(by_onnxmltools(model, path, 3), rows, task=task)
    assert service.classes == ("low", "mid", "high")


@pytest.mark.parametrize("names", [("no", "yes"), (2, 1), (3, 2, 1)])
@pytest.mark.parametrize("zipmap", [True, False])
def test_lightgbms_export_keeps_its_classes(rows, bands, path, zipmap, names):
    model = lightgbm.LGBMClassifier(**TREES, verbose=-1).fit(rows, bands(*names))
    service = Service.of(by_onnxmltools(model, path, 3, zipmap=zipmap), rows)
    assert list(service.classes) == spelled(model.classes_)
    np.testing.assert_allclose(service.scores(rows), model.predict_proba(rows), atol=1e-5)


@pytest.mark.parametrize(
    ("model", "export"),
    [
        (LinearRegression(), by_skl2onnx),
        (DecisionTreeRegressor(max_depth=2), by_skl2onnx),
        (xgboost.XGBRegressor(**TREES), by_onnxmltools),
        (lightgbm.LGBMRegressor(**TREES, verbose=-1), by_onnxmltools),
    ],
)
def test_a_regressor_gives_numbers_and_decides_nothing(rows, amount, path, model, export):
    model.fit(rows.to_numpy(), amount)
    service = Service.of(export(model, path, 3), rows, task=Label.of(amount, "amount"))
    assert (service.classes, service.rule.decisions) == (None, ())
    np.testing.assert_allclose(service.scores(rows)[:, 0], model.predict(rows.values), atol=1e-4)


def test_a_classifier_of_several_outputs_gives_the_probabilities_of_all(rows, path):
    model = MultiOutputClassifier(LogisticRegression()).fit(rows.values, (rows.values > 0) * 1)
    expected = np.hstack(model.predict_proba(rows.values))
    for given in (model, by_skl2onnx(model, path, 3, zipmap=False)):
        service = Service.of(given, rows)
        assert service.classes is None
        np.testing.assert_allclose(service.scores(rows), expected, atol=1e-5)


@pytest.mark.parametrize("batch", [1, 7])
def test_a_fixed_batch_is_fed_as_many_rows_at_a_time(rows, bands, path, batch):
    model = LogisticRegression().fit(rows.to_numpy(), bands("no", "yes"))
    service = Service.of(by_skl2onnx(model, path, 3, batch=batch), rows[:50])
    np.testing.assert_allclose(service.scores(rows), model.predict_proba(rows.values), atol=1e-5)


def test_a_matrix_of_one_feature_gets_the_only_input(rows, bands, path):
    table = rows[["net pay"]].assign(sex="f", approved=bands("no", "yes"))
    model = LogisticRegression().fit(rows[["net pay"]].to_numpy(), table["approved"])
    by_skl2onnx(model, path, 1)
    expected = model.predict_proba(rows[["net pay"]].to_numpy())
    service = Service.of(path, table, private=["sex"], public=["approved"])
    np.testing.assert_allclose(service.scores(table), expected, atol=1e-5)
    vectors = rows[["net pay"]].to_numpy()
    np.testing.assert_allclose(Service.of(path, vectors).scores(vectors), expected, atol=1e-5)


@pytest.fixture
def by_columns(rows, bands, path):
    """A table, and the probabilities of a pipeline that is exported with an input a column."""
    table = rows.assign(job=bands("cook", "nurse", "cook"), age=np.arange(len(rows)) % 50)
    encode = make_column_transformer((OneHotEncoder(), ["job"]), ("passthrough", [0, 1, 2]))
    model = make_pipeline(encode, LogisticRegression()).fit(table, bands("no", "yes"))
    by_skl2onnx(model, path, table.drop(columns="age"))
    return table, model.predict_proba(table)


@pytest.mark.parametrize("name", ["net pay", "net-pay", "Net Pay"])
def test_inputs_get_the_columns_of_their_names_also_after_pickling(by_columns, path, name):
    table, expected = by_columns
    table = table.rename(columns={"net pay": name}).iloc[:, ::-1]
    service = pickle.loads(pickle.dumps(Service.of(path, table)))
    assert service.columns == [name, "hours per week", "debt", "job"]
    np.testing.assert_allclose(service.scores(table), expected, atol=1e-5)


def test_an_input_that_could_be_either_of_two_columns_is_refused(by_columns, path):
    table = by_columns[0].assign(**{"net-pay": 1})
    with pytest.raises(DripError, match='no column "net_pay"'):
        Service.of(path, table)


def test_a_matrix_of_another_width_is_refused(rows, amount, path):
    by_skl2onnx(LinearRegression().fit(rows.to_numpy(), amount), path, 3)
    with pytest.raises(DripError, match="reads 3 columns, but the data has 4"):
        Service.of(path, rows.assign(more=1))
    with pytest.raises(DripError, match="reads 3 values, but a vector has 2"):
        Service.of(path, np.eye(2))


def test_matrices_that_do_not_say_which_columns_they_take_are_refused(rows, path):
    matrix = ("float32", [None, 2])
    by_nodes(path, [make_node("Add", ["a", "b"], ["y"])], {"a": matrix, "b": matrix}, {"y": matrix})
    with pytest.raises(DripError, match="an input for each column"):
        Service.of(path, rows)


def test_an_input_of_whole_numbers_gets_no_gap_as_a_number(path):
    nodes = [make_node("Cast", ["age"], ["y"], to=1)]
    by_nodes(path, nodes, {"age": ("int64", [None])}, {"y": ("float32", [None])})
    table = pd.DataFrame({"age": pd.array([30, 40, None], "Int64")})
    assert Service.of(path, table[:2]).scores(table[:2]).tolist() == [[30], [40]]
    with pytest.raises(DripError, match="whole numbers, without gaps"):
        Service.of(path, table)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.onnx", "is not an ONNX model"),
        ("absent.onnx", "cannot read"),
        ("a.pkl", "reads .onnx and .keras files"),
    ],
)
def test_a_file_that_is_no_model_is_named(rows, tmp_path, name, message):
    (tmp_path / "a.onnx").write_text("not a model")
    with pytest.raises(DripError, match=message):
        Service.of(tmp_path / name, rows)
