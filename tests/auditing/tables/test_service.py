import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from drip_tf import DripError, audit
from drip_tf.auditing.tables.audit import audit_sanitizer
from drip_tf.data.service import Legacy

pytestmark = pytest.mark.slow

ROLES = {"private": ["sex"], "public": ["approved"]}


def pipeline(people, model, target):
    encode = make_column_transformer((OneHotEncoder(), ["home", "sex"]), remainder=StandardScaler())
    return make_pipeline(encode, model).fit(people[["sex", "home", "income"]], target)


def utility(people, release, model, public="approved"):
    report = audit_sanitizer(
        people[:200],
        people[200:],
        lambda rows: release.loc[rows.index],
        private="sex",
        public=public,
        legacy=model,
    )
    return {entry.metric: entry for entry in report.utility}, report.notes


class Rule:
    def predict(self, rows):
        return np.where(rows["income"] > 40_000, "Yes", "No")


def test_a_pipeline_gets_its_own_columns_whatever_their_order_and_spelling(people):
    model = pipeline(people, LogisticRegression(), people.approved)
    shouted = people.rename(columns=str.upper)
    legacy = Legacy(model, shouted)
    assert (legacy.columns, legacy.classes) == (["SEX", "HOME", "INCOME"], ("no", "yes"))
    np.testing.assert_allclose(legacy.scores(shouted), model.predict_proba(people))


def test_a_model_fitted_on_an_array_gets_the_inputs_that_its_width_allows(people):
    numeric = people[["height", "sex", "income", "approved"]].assign(sex=people.sex == "male")
    for columns in (["height", "income"], ["height", "sex", "income"]):
        model = LinearRegression().fit(numeric[columns].to_numpy(float), people.income)
        legacy = Legacy(model, numeric, **ROLES)
        assert (legacy.columns, legacy.classes) == (columns, None)
        np.testing.assert_allclose(legacy.scores(numeric)[:, 0], people.income)


def test_labels_become_scores_of_zero_and_one(people):
    for model in (Rule(), pipeline(people, RidgeClassifier(), people.approved)):
        legacy = Legacy(model, people, **ROLES)
        named = np.array(legacy.classes)[legacy.scores(people).argmax(axis=1)]
        assert list(named) == [label.lower() for label in model.predict(people)]


@pytest.mark.parametrize(
    "coding", [{"yes": "yes", "no": "no"}, {"yes": 1, "no": 0}, {"yes": 1, "no": 2}]
)
def test_the_users_model_is_scored_however_its_classes_are_coded(people, release, coding):
    model = pipeline(people, LogisticRegression(), people.approved.map(coding))
    score = model.predict_proba(people[200:])[:, list(model.classes_).index(coding["yes"])]
    found, notes = utility(people, release, model)
    assert found["auc"].raw == pytest.approx(roc_auc_score(people.approved[200:] == "yes", score))
    assert found["auc"].legacy == pytest.approx(found["auc"].raw, abs=0.02)
    assert any("reads sex, which the release lacks" in note for note in notes)


def test_without_a_public_column_the_task_is_to_keep_the_models_answers(people, release):
    mirrored = release.assign(
        income=release.income.mask(release.index >= 350, 80_000 - release.income)
    )
    accuracy = utility(people, mirrored, Rule(), public=None)[0]["accuracy"]
    assert (accuracy.raw, accuracy.legacy) == (1, 0.75)


def test_a_model_that_cannot_read_the_rows_says_why(people):
    with pytest.raises(DripError, match="predict_proba or predict"):
        Legacy("model.pkl", people)
    with pytest.raises(DripError, match="NotFittedError"):
        Legacy(LogisticRegression(), people, **ROLES)
    with pytest.raises(DripError, match='no column "home"'):
        Legacy(pipeline(people, LogisticRegression(), people.approved), people.drop(columns="home"))


def approves(rows):
    return np.where(rows["income"] > 40_000, 0.9, 0.2)


def test_flipped_decisions_are_counted_each_way_and_by_class_of_the_secret(people, release):
    rich = people.income > 40_000
    cut = rich & (people.sex == "male") & (people.index % 2 == 0)
    poorer = release.assign(income=release.income.mask(cut, 30_000))
    report = audit(people, poorer, private="sex", public="approved", legacy=approves, threshold=0.7)
    (service,) = report.services
    everyone, women, men = service.flips
    assert (service.stand_in, service.threshold) == (False, 0.7)
    assert everyone.flipped == pytest.approx(cut.mean())
    assert (everyone.lost, everyone.gained) == pytest.approx((cut.sum() / rich.sum(), 0))
    assert women.flipped == 0
    assert men.lost == pytest.approx(cut.sum() / (rich & (people.sex == "male")).sum())
    assert f"{everyone.lost:.1%} lose that answer" in report.summary()
    assert "stand-in" not in report.summary() + report.to_html()

    said = approves(people)
    was = people.approved == "yes"
    gaps = [
        abs(chance - was[said == chance].mean()) * np.mean(said == chance) for chance in (0.2, 0.9)
    ]
    assert service.raw_calibration.error == pytest.approx(sum(gaps))
    assert service.release_calibration.predicted == pytest.approx(approves(poorer).mean())


def test_a_model_that_the_audit_trained_is_never_called_the_existing_one(people, release):
    report = audit(people, release, private="sex", public="approved")
    for view in (report.summary(), report.to_html()):
        assert "stand-in" in view
        assert "existing model" not in view


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.5}, "Give --legacy or --public"),
        ({"threshold": 70, "public": "approved"}, "between 0 and 1"),
        ({"threshold": "high", "public": "approved"}, "must be a number"),
        ({"legacy": "absent.onnx"}, "cannot read absent.onnx"),
    ],
)
def test_a_service_or_threshold_that_makes_no_sense_is_refused(people, release, options, message):
    with pytest.raises(DripError, match=message):
        audit(people, release, private="sex", **options)


def test_a_score_that_is_no_probability_decides_at_its_threshold(people, release):
    raw = people.assign(approved=people.income > 40_000)
    options = {"legacy": lambda rows: rows["income"] / 100, "threshold": np.float32(400)}
    report = audit(raw, release, private="sex", public="approved", **options)
    assert [entry.legacy for entry in report.utility] == [1, 1]
