"""What a trained chain hides and keeps, on generated rows that it has not seen."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from drip_tf import DripError, DripWarning, TableSanitizer, load
from drip_tf.io.model_file import read_model, write_model
from drip_tf.sanitizers.table.chain import descent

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


def share_changed(raw, release):
    return np.mean(raw[INPUTS].to_numpy() != release[INPUTS].to_numpy())


@pytest.fixture(scope="module")
def at(trained):
    return trained(staff(9000, 0), scores="risk", reads_secret=True, steps=800)


@pytest.fixture(scope="module")
def unseen():
    return staff(20_000, 1)


@pytest.mark.parametrize("withheld", [[], ["sex"]], ids=["secret read", "secret absent"])
def test_a_release_hides_the_secret_keeps_the_score_and_looks_real(at, unseen, withheld):
    release = at(100)(unseen.drop(columns=withheld))
    assert told_apart(unseen, unseen["sex"]) > 0.8
    assert told_apart(release, unseen["sex"]) < 0.08
    assert np.corrcoef(risk(release), unseen["risk"])[0, 1] > 0.9
    assert ((release["role"] == "single") != release["married"]).all()
    both = pd.concat([release, staff(20_000, 2)])
    assert told_apart(both, np.arange(40_000) < 20_000) < 0.1


def test_reading_the_secret_changes_fewer_cells(at, unseen):
    read = at(100)(unseen)
    absent = at(100)(unseen[INPUTS])
    assert share_changed(unseen, read) < share_changed(unseen, absent) - 0.01
    partly = unseen.assign(sex=np.resize(["unheard of", None], len(unseen)))
    pd.testing.assert_frame_equal(at(100)(partly), absent)


def test_a_larger_lambda1_leaks_less_and_none_changes_nothing(at, unseen):
    releases = [at(value)(unseen) for value in (0, 0.35, 0.8, 100)]
    leaks = [told_apart(release, unseen["sex"]) for release in releases]
    assert np.diff(leaks).max() < -0.05
    assert share_changed(unseen, releases[0]) < 0.005


def test_a_threshold_keeps_more_decisions(trained, at, unseen):
    deciding = trained(staff(9000, 0), scores="risk", threshold=7.2, steps=800)

    def flipped(release):
        return np.mean((risk(release(unseen[INPUTS])) >= 7.2) != (unseen["risk"] >= 7.2))

    assert flipped(deciding(3)) < 0.9 * flipped(at(3))


def test_the_lowest_values_of_a_number_are_hidden_where_one_column_tells_them(trained):
    def citizens(rows, seed):
        rng = np.random.default_rng(seed)
        age = rng.integers(17, 80, rows)
        job = np.where(age == 17, "pupil", rng.choice(["clerk", "driver", "nurse"], rows))
        savings = (age + rng.normal(0, 8, rows)).round()
        return pd.DataFrame({"job": job, "savings": savings, "age": age})

    unseen = citizens(40_000, 1)
    release = trained(citizens(9000, 0), private="age", steps=800)(30)(unseen)
    pupils = release["job"] == "pupil"
    assert pupils.mean() == pytest.approx(1 / 63, abs=0.006)
    assert pupils[unseen["age"] == 17].mean() < 0.06


def test_an_interrupted_chain_resumes_to_the_same_file(barely_fitted, tmp_path, monkeypatch):
    frame = staff(99, 0)[["role", "married", "sex"]]
    monkeypatch.setattr(descent, "_STEPS_BETWEEN_CHECKPOINTS", 2)
    barely_fitted(frame, steps=4).save(tmp_path / "whole.drip")
    shutil.copy(tmp_path / "whole.drip.key", tmp_path / "resumed.drip.key")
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
    assert saved == ["reader", "reader", "first-density", *["density"] * 4]
    assert (tmp_path / "resumed.drip").read_bytes() == (tmp_path / "whole.drip").read_bytes()
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "work").iterdir()} == {0o600}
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


def test_auto_takes_the_chain_unless_the_table_is_very_wide(barely_fitted, monkeypatch):
    frame = staff(99, 0)[["role", "grade", "sex"]]
    assert barely_fitted(frame).method_ == "chain"
    monkeypatch.setattr("drip_tf.sanitizers.table.fitting._WIDEST_FOR_AUTO", 10)
    assert barely_fitted(frame).method_ == "variational"


def test_a_table_too_wide_for_the_chain_is_refused(barely_fitted, monkeypatch):
    monkeypatch.setattr("drip_tf.sanitizers.table.fitting._WIDEST_FOR_CHAIN", 10)
    with pytest.raises(DripError, match="the chain takes 10"):
        barely_fitted(staff(90, 0), method="chain")
