"""What a trained chain hides and keeps, on generated rows that it has not seen."""

import numpy as np
import pandas as pd
import pytest
from drip_tf.sanitizers.table.trials import share_changed
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from drip_tf import DripError, DripWarning, TableSanitizer, load
from drip_tf.io.model_file import read_model, write_model
from drip_tf.sanitizers.table.chain import descent
from drip_tf.sanitizers.table.sanitizer import begin_fit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]
INPUTS = ["role", "married", "hours", "grade"]


def staff(rows, seed):
    """Only married people are a husband or a wife. The service's `risk` is tied to `sex`."""
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.5
    married = rng.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "role": np.where(married, np.where(male, "husband", "wife"), "single"),
            "married": married,
            "hours": rng.binomial(8, 0.4 + 0.2 * male),
            "grade": rng.integers(8, size=rows),
            "sex": np.where(male, "male", "female"),
        }
    )
    return frame.assign(risk=risk(frame))


def risk(rows):
    return (rows["grade"] + 0.5 * rows["hours"] + rows["married"]).to_numpy(float)


def told_apart(rows, label):
    """2·AUC − 1 of boosting that trains on one half and is scored on the other."""
    rows = pd.get_dummies(rows[INPUTS])
    model = HistGradientBoostingClassifier(max_iter=30).fit(rows[::2], label[::2])
    return 2 * roc_auc_score(label[1::2], model.predict_proba(rows[1::2])[:, 1]) - 1


@pytest.fixture(scope="module")
def fitting():
    options = {"scores": "risk", "reads_secret": True, "steps": 800, "random_state": 0}
    return begin_fit(TableSanitizer(private="sex", **options), staff(9000, 0))


@pytest.fixture(scope="module")
def unseen():
    return staff(20_000, 1)


@pytest.mark.slow
@pytest.mark.parametrize("withheld", [[], ["sex"]], ids=["secret read", "secret absent"])
def test_a_release_hides_the_secret_keeps_the_score_and_looks_real(fitting, unseen, withheld):
    release, _ = fitting.train(100).release(unseen.drop(columns=withheld), seed=0)
    assert told_apart(unseen, unseen["sex"]) > 0.8
    assert told_apart(release, unseen["sex"]) < 0.08
    assert np.corrcoef(risk(release), unseen["risk"])[0, 1] > 0.9
    assert ((release["role"] == "single") != release["married"]).all()
    both = pd.concat([release, staff(20_000, 2)])
    assert told_apart(both, np.arange(40_000) < 20_000) < 0.1


@pytest.mark.slow
def test_reading_the_secret_changes_fewer_cells(fitting, unseen):
    mechanism = fitting.train(100)
    read, _ = mechanism.release(unseen, seed=0)
    absent, _ = mechanism.release(unseen[INPUTS], seed=0)
    assert share_changed(unseen[INPUTS], read) < share_changed(unseen[INPUTS], absent) - 0.01
    partly = unseen.assign(sex=np.resize(["unheard of", None], len(unseen)))
    release, tally = mechanism.release(partly, seed=0)
    pd.testing.assert_frame_equal(release, absent)
    assert "absent or unseen: 20,000 in sex" in tally.notices()[0]


@pytest.mark.slow
def test_a_larger_lambda1_leaks_less_and_none_changes_nothing(fitting, unseen):
    releases = [fitting.train(value).release(unseen, seed=0)[0] for value in (0, 0.35, 0.8, 100)]
    leaks = [told_apart(release, unseen["sex"]) for release in releases]
    assert np.diff(leaks).max() < -0.05
    assert share_changed(unseen[INPUTS], releases[0]) < 0.005


@pytest.mark.slow
def test_a_threshold_keeps_more_decisions(fitting, unseen):
    options = {"scores": "risk", "threshold": 7.2, "steps": 800, "random_state": 0}
    deciding = begin_fit(TableSanitizer(private="sex", **options), staff(9000, 0))

    def flipped(trained):
        release, _ = trained.train(3).release(unseen[INPUTS], seed=0)
        return np.mean((risk(release) >= 7.2) != (unseen["risk"] >= 7.2))

    assert flipped(deciding) < 0.9 * flipped(fitting)


@pytest.mark.slow
def test_the_lowest_values_of_a_number_are_hidden_where_one_column_tells_them():
    def citizens(rows, seed):
        rng = np.random.default_rng(seed)
        age = rng.integers(17, 80, rows)
        job = np.where(age == 17, "pupil", rng.choice(["clerk", "driver", "nurse"], rows))
        savings = (age + rng.normal(0, 8, rows)).round()
        return pd.DataFrame({"job": job, "savings": savings, "age": age})

    sanitizer = TableSanitizer(private="age", steps=800, random_state=0)
    unseen = citizens(40_000, 1)
    release, _ = begin_fit(sanitizer, citizens(9000, 0)).train(30).release(unseen, seed=0)
    pupils = release["job"] == "pupil"
    assert pupils.mean() == pytest.approx(1 / 63, abs=0.006)
    assert pupils[unseen["age"] == 17].mean() < 0.06


def test_an_interrupted_chain_resumes_to_the_same_file(barely_fitted, tmp_path, monkeypatch):
    frame = staff(99, 0)[["role", "married", "sex"]]
    monkeypatch.setattr(descent, "_STEPS_BETWEEN_CHECKPOINTS", 2)
    barely_fitted(frame, steps=4).save(tmp_path / "whole.drip")
    saved = []
    save = descent._save

    def stop_at_the_third_checkpoint(path, *state):
        save(path, *state)
        saved.append(path.name)
        if len(saved) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(descent, "_save", stop_at_the_third_checkpoint)
    with pytest.raises(KeyboardInterrupt):
        barely_fitted(frame, steps=4, checkpoint=tmp_path / "work")
    barely_fitted(frame, steps=4, checkpoint=tmp_path / "work").save(tmp_path / "resumed.drip")
    assert saved == ["reader", "reader", "density", "density"]
    assert (tmp_path / "resumed.drip").read_bytes() == (tmp_path / "whole.drip").read_bytes()
    other = TableSanitizer(private="sex", lambda1=1, steps=4, checkpoint=tmp_path / "work")
    with pytest.warns(DripWarning, match="other data or settings"):
        other.fit(frame[1:])


def test_a_file_with_any_array_cut_short_is_refused(model, tmp_path):
    model.save(tmp_path / "whole.drip")
    manifest, arrays = read_model(tmp_path / "whole.drip")
    for name in [name for name in arrays if name.startswith("chain/")]:
        write_model(tmp_path / "cut.drip", manifest, {**arrays, name: arrays[name][:-1]})
        with pytest.raises(DripError, match="damaged"):
            load(tmp_path / "cut.drip")


def test_auto_takes_the_chain_where_there_are_rows_enough_for_the_columns(barely_fitted):
    assert barely_fitted(staff(99, 0)[["role", "sex"]]).method_ == "chain"
    assert barely_fitted(staff(40, 0).assign(more=np.arange(40) / 3)).method_ == "variational"


def test_a_table_too_wide_for_the_chain_is_refused(barely_fitted, monkeypatch):
    monkeypatch.setattr("drip_tf.sanitizers.table.describing._WIDEST_FOR_CHAIN", 10)
    with pytest.raises(DripError, match="the chain takes 10"):
        barely_fitted(staff(90, 0), method="chain")
