from pathlib import Path

import pandas as pd
import pytest

from drip_tf import load
from drip_tf.datasets import adult


def test_the_data_alone_is_written_with_its_credit(drip):
    result = drip("demo", "--data-only", "-o", "census")
    assert result.status == 0
    assert "Becker and Kohavi" in result.out
    assert {path.name for path in Path("census").iterdir()} == {"train.csv", "test.csv"}
    for name, part in zip(("train", "test"), adult.load_adult(), strict=True):
        pd.testing.assert_frame_equal(pd.read_csv(f"census/{name}.csv"), part)


@pytest.mark.slow
def test_the_demo_shows_its_own_release_and_verdict(drip, hasty_attackers, monkeypatch):
    few = [part[:400] for part in adult.load_adult()]
    monkeypatch.setattr(adult, "load_adult", lambda: few)
    Path("drip-demo").mkdir()
    with hasty_attackers():
        result = drip("demo", "--steps", 2)
    assert result.status == 0, result.err

    folder = Path("drip-demo-2")
    model = load(folder / "adult.drip")
    assert model.limit_ == 0.1
    assert model.audit_.provenance.seed == 0
    assert model.audit_.summary(details=False) in result.out
    assert model.audit_.to_dict()["statement"] in (folder / "report.html").read_text("utf-8")
    release = pd.read_csv(folder / "release.csv")
    assert set(few[1]) - set(release) == {"sex", "income"}
    shown = [line.split() for line in result.out.splitlines() if line.startswith("    released")]
    first_rows = release[["age", "education"]].head(3).astype(str)
    assert [row[2:4] for row in shown] == first_rows.to_numpy().tolist()
