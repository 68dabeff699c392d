"""What a fit achieves, and how it searches."""

import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from drip_tf import DripWarning, TableSanitizer, audit, load
from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label
from drip_tf.sanitizers.table.sanitizer import TERMS
from drip_tf.sanitizers.table.sweep import sweep
from drip_tf.sanitizers.table.teaching.simulation import simulate
from drip_tf.training import run as training

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]


@pytest.mark.parametrize("method", ["auto", "variational"])
def test_a_small_table_gets_a_private_and_useful_model_and_an_honest_warning(people, method):
    with pytest.warns(DripWarning, match="120 scored records are too few for a pass"):
        sanitizer = TableSanitizer(
            private="sex", public="approved", method=method, steps=400, random_state=0
        ).fit(people(600))
    test = people(3000, seed=1)
    with pytest.warns(DripWarning, match="out-of-range"):
        release = sanitizer.transform(test, seed=0)
    report = audit(test, release, private="sex", public="approved")
    auc = next(entry for entry in report.utility if entry.metric == "auc")
    assert report.secrets[0].strongest(data="raw").value > 0.9
    assert report.leak < 0.25
    assert auc.legacy > auc.raw - 0.03
    assert release["income"].corr(test["income"]) > 0.8 > release["height"].corr(test["height"])
    assert sanitizer.lambda1_ in [trial.lambda1 for trial in sanitizer.search_]


def test_on_a_large_table_the_search_leaves_room_for_the_audit_to_show_the_limit(people):
    frame = people(5000)[["job", "height", "income", "sex", "approved"]]
    sanitizer = TableSanitizer(
        private="sex", public="approved", max_leak=0.25, steps=200, random_state=0
    ).fit(frame)
    assert (sanitizer.audit_.verdict(), sanitizer.reasons_) == ("pass", [])
    auc = next(entry for entry in sanitizer.audit_.utility if entry.metric == "auc")
    assert auc.legacy > auc.raw - 0.03


def test_a_number_and_a_class_are_hidden_together_from_a_legacy_model_that_reads_the_secret(
    people, hasty_attackers
):
    train, test = (people(2000, seed).drop(columns=["since", "bonus"]) for seed in (0, 1))
    for frame in (train, test):
        frame["tenure"] = frame["age"] - 18 + np.random.default_rng(0).integers(0, 9, len(frame))
    encode = make_column_transformer((OneHotEncoder(), ["job", "sex"]), remainder=StandardScaler())
    legacy = make_pipeline(encode, LogisticRegression()).fit(
        train.drop(columns="approved"), train["approved"]
    )
    sanitizer = clone(
        TableSanitizer(private=["sex", "age"], legacy=legacy, lambda1=20, steps=300, random_state=0)
    )
    with pytest.warns(DripWarning, match="the legacy model reads age, sex"), hasty_attackers():
        sanitizer.fit(train.drop(columns="approved"))
    release = sanitizer.transform(test.drop(columns=["approved", "sex", "age"]), seed=0)
    assert list(release.columns) == list(legacy.feature_names_in_)
    assert roc_auc_score(test["approved"], legacy.predict_proba(release)[:, 1]) > 0.92
    assert (release["sex"] == test["sex"]).mean() == pytest.approx(0.5, abs=0.04)
    with hasty_attackers():  # both secrets show in a straight line
        assert audit(test, release, private=["sex", "age"]).leak < 0.2


@pytest.mark.parametrize("method", TERMS[1:])
def test_every_privacy_term_steers_the_sanitizer(trained, method):
    """Left to itself the game keeps the proxy. With the term's sign flipped it would, too."""
    rng = np.random.default_rng(0)
    male = rng.random(90) < 0.5
    frame = pd.DataFrame({"title": np.where(male, "Mr", "Ms"), "male": male})
    at = trained(frame, private="male", method=method, steps=40)
    many = pd.concat([frame] * 20, ignore_index=True)

    def leak(lambda1):
        return abs(2 * roc_auc_score(many["male"], at(lambda1)(many)["title"] == "Mr") - 1)

    assert leak(0) > 0.6
    assert leak(100) < 0.4


@pytest.mark.usefixtures("in_haste")
def test_a_copy_of_the_secret_is_named_and_keeping_it_fails_with_the_reason(people):
    frame = people(400).assign(title=lambda rows: rows["sex"].map({"male": "Mr", "female": "Ms"}))
    options = {"private": "sex", "lambda1": 1, "steps": 1, "random_state": 0}
    with pytest.warns(DripWarning, match='"title" is a proxy that repeats "sex"'):
        TableSanitizer(**options).fit(frame)
    with pytest.warns(DripWarning, match="title"):
        kept = TableSanitizer(**options, keep="title").fit(frame)
    assert (kept.audit_.verdict(), kept.audit_.leak) == ("fail", 1.0)
    assert 'the kept column "title" gives "sex" away' in kept.reasons_[1]


@pytest.mark.usefixtures("in_haste")
def test_sorted_rows_and_missing_secrets_are_reported(people):
    frame = people(400).sort_values("sex")
    frame.iloc[::10, frame.columns.get_loc("sex")] = None
    with pytest.warns(DripWarning) as caught:
        sanitizer = TableSanitizer(private="sex", lambda1=1, steps=1).fit(frame)
    said = " ".join(str(warning.message) for warning in caught)
    assert "missing in 40 rows" in said
    assert "order" in said
    assert np.isfinite(sanitizer.audit_.leak)


# The chain's finer bins hold 25 values each, so one draw in 25 hits the raw value by chance.
@pytest.mark.parametrize(("method", "by_chance"), [("variational", 0.01), ("chain", 0.06)])
def test_a_number_whose_exact_values_tell_the_secret_is_never_released_exactly(
    people, barely_fitted, method, by_chance
):
    frame, rng = people(2000), np.random.default_rng(0)
    frame["weight"] = rng.integers(10**6, size=(2, 150))[
        (frame["sex"] == "male") * 1, rng.integers(150, size=2000)
    ]
    release = barely_fitted(frame, method=method).transform(frame, seed=0)
    assert (release["weight"] == frame["weight"]).mean() < by_chance
    assert release["weight"].corr(frame["weight"]) > 0.15


def test_the_same_seed_gives_the_same_file_and_an_interrupted_game_resumes(
    people, barely_fitted, tmp_path, monkeypatch
):
    frame, fits, fit = people(90), [], training.Game.fit

    def stop_in_the_third_round(*args, **kwargs):
        fits.append(1)
        if len(fits) == 3:
            raise KeyboardInterrupt
        return fit(*args, **kwargs)

    options = {"public": "approved", "method": "variational"}
    barely_fitted(frame, **options).save(tmp_path / "whole.drip")
    shutil.copy(tmp_path / "whole.drip.key", tmp_path / "resumed.drip.key")
    monkeypatch.setattr(training.Game, "fit", stop_in_the_third_round)
    with pytest.raises(KeyboardInterrupt):
        barely_fitted(frame, **options, checkpoint=tmp_path / "work")
    barely_fitted(frame, **options, checkpoint=tmp_path / "work").save(tmp_path / "resumed.drip")
    assert len(fits) == 4
    assert (tmp_path / "resumed.drip").read_bytes() == (tmp_path / "whole.drip").read_bytes()


def test_the_audits_rows_are_apart_from_those_of_training_and_of_the_search():
    secret = Label.of(np.arange(10_000) % 10 == 0)
    parts = Dataset.of(secret.values, [secret]).split([0.15, 0.15], np.random.default_rng(0))
    assert sorted(np.concatenate(parts)) == list(range(10_000))
    assert [len(part) for part in parts] == pytest.approx([1500, 1500, 7000], abs=5)
    assert [secret.values[part].mean() for part in parts] == pytest.approx([0.1] * 3, abs=0.003)


def test_simulated_rows_are_new_and_keep_the_correlations(untrained_sanitizer):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 1)) * [1, 2, -1, 0, 0.5] + rng.normal(size=(600, 5)))
    made = simulate(untrained_sanitizer(frame)._mechanism.schema, frame, 6000, rng)
    assert len(made.merge(frame)) < 60
    np.testing.assert_allclose(made.corr(), frame.corr(), atol=0.08)


def test_a_sweep_saves_an_audited_model_for_each_point(people, tmp_path, hasty_attackers):
    with warnings.catch_warnings(), hasty_attackers():
        warnings.simplefilter("ignore", DripWarning)
        sweep(
            TableSanitizer(private="sex", public="approved", steps=1),
            people(200),
            tmp_path / "out",
            lambdas=(1, 9),
        )
    points = pd.read_json(tmp_path / "out" / "sweep.json")
    models = [load(tmp_path / "out" / name) for name in points["model"]]
    assert [model.lambda1_ for model in models] == [1, 9]
    assert [model.audit_.leak for model in models] == pytest.approx(points["leak"].tolist())
    assert (tmp_path / "out" / "sweep.png").read_bytes().startswith(b"\x89PNG")
