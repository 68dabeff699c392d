"""What an audit reports of the user's own model."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from exports import by_onnxmltools
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from drip_tf import DripError, audit


@pytest.fixture(autouse=True)
def briefly(hasty_attackers, monkeypatch):
    monkeypatch.setattr("drip_tf.auditing.tables.audit.realism", lambda *_: None)
    with hasty_attackers():
        yield


def pipeline(people, model, target):
    encode = make_column_transformer((OneHotEncoder(), ["home", "sex"]), remainder=StandardScaler())
    return make_pipeline(encode, model).fit(people[["sex", "home", "income"]], target)


def utility(report):
    return {entry.metric: entry for entry in report.utility}


class Rule:
    def predict(self, rows):
        return np.where(rows["income"] > 40_000, "Yes", "No")


@pytest.mark.parametrize(
    "coding", [{"yes": "yes", "no": "no"}, {"yes": 1, "no": 0}, {"yes": 1, "no": 2}]
)
def test_the_users_model_is_scored_however_its_classes_are_coded(people, release, coding):
    model = pipeline(people, LogisticRegression(), people.approved.map(coding))
    score = model.predict_proba(people)[:, list(model.classes_).index(coding["yes"])]
    report = audit(people, release, private="sex", public="approved", legacy=model)
    auc = utility(report)["auc"]
    assert auc.raw == pytest.approx(roc_auc_score(people.approved == "yes", score))
    assert auc.legacy == pytest.approx(auc.raw, abs=0.02)
    assert any("reads sex, which the release lacks" in note for note in report.notes)
    assert not any("far worse" in warning for warning in report.warnings)


def test_margins_decide_at_zero(people, release):
    model = pipeline(people, RidgeClassifier(), people.approved)
    poorer = release.assign(income=release.income - 2000, sex=people.sex)
    report = audit(people, poorer, private="sex", public="approved", legacy=model)
    assert utility(report)["accuracy"].raw == model.score(people, people.approved)
    flipped = np.mean(model.predict(people) != model.predict(poorer))
    assert report.services[0].flips[0].flipped == flipped > 0


@pytest.mark.parametrize("count", [2, 12])
def test_an_export_that_counts_its_classes_from_zero_is_scored_by_the_datas(
    people, tmp_path, count
):
    inputs = people[["income", "height"]]
    codes = pd.qcut(people.income, count, labels=False)
    model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(inputs.to_numpy(), codes)
    path = by_onnxmltools(model, tmp_path / "a.onnx", 2)
    raw = inputs.assign(sex=people.sex, grade=codes + 1)
    found = utility(audit(raw, inputs, private="sex", public="grade", legacy=path))
    if count == 2:
        assert found["accuracy"].raw == model.score(inputs.to_numpy(), codes)
    else:
        expected = model.predict_proba(inputs.to_numpy()) @ np.arange(1, 13)
        assert found["r2"].raw == pytest.approx(r2_score(raw.grade, expected), abs=1e-4)


def test_without_a_public_column_the_task_is_to_keep_the_models_answers(people, release):
    mirrored = release.assign(
        income=release.income.mask(release.index >= 300, 80_000 - release.income)
    )
    accuracy = utility(audit(people, mirrored, private="sex", legacy=Rule()))["accuracy"]
    assert (accuracy.raw, accuracy.legacy) == (1, 0.75)


def test_of_several_numbers_the_one_that_is_kept_worst_is_reported(people, release):
    report = audit(people, release, private="sex", legacy=lambda rows: rows[["income", "height"]])
    r2 = utility(report)["r2"]
    assert r2.task == "output 2 of the legacy model"
    assert r2.legacy == pytest.approx(r2_score(people.height, release.height))


@pytest.mark.parametrize("public", ["approved", "income"])
def test_a_service_far_worse_than_a_stand_in_is_named(people, release, public):
    raw = people.assign(pay=people.income)
    report = audit(
        raw,
        release.assign(pay=people.income),
        private="sex",
        public=public,
        legacy=lambda rows: rows["height"] / 250,
    )
    (warning,) = [text for text in report.warnings if "far worse than a stand-in" in text]
    assert warning in " ".join(report.summary().split())


def test_a_weak_service_of_a_task_that_nothing_predicts_is_not_blamed(people, release):
    raw = people.assign(coin=np.random.default_rng(2).integers(2, size=len(people)))
    report = audit(raw, release, private="sex", public="coin", legacy=approves)
    assert not any("far worse" in warning for warning in report.warnings)


def test_a_service_of_another_task_is_refused(people, release):
    raw = people.assign(job=np.resize(["cook", "nurse", "clerk"], len(people)))
    with pytest.raises(DripError, match='are not those of "job"'):
        audit(raw, release, private="sex", public="job", legacy=Rule())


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
    assert f"{everyone.lost:.1%} lose that answer" in report.summary(details=True)
    assert "stand-in" not in report.summary(details=True) + report.to_html()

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
        ({"threshold": 0.5}, "Give legacy.? or public"),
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
