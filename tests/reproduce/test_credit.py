import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPTS = Path(__file__).parents[2] / "reproduce"


def run(script, *arguments, folder):
    return subprocess.run(
        [sys.executable, SCRIPTS / script, *arguments], cwd=folder, capture_output=True, text=True
    )


def test_a_quick_table_3_runs_from_any_folder_and_is_labelled(tmp_path):
    done = run("table3.py", "--case", "2", "--quick", "--out", "here", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Smoke run")
    assert {path.name for path in (tmp_path / "here").iterdir()} == {
        f"table3_case2_quick.{suffix}" for suffix in ("md", "json", "png")
    }
    rows = json.loads((tmp_path / "here" / "table3_case2_quick.json").read_text())["rows"]
    assert list(rows) == ["raw", "guess", "drip-max-1", "drip-max-2", "vfae", "dpca", "drip-tuned"]
    assert rows["guess"]["credit_accuracy"]["mean"] == 0.7
    assert rows["guess"]["leak"]["mean"] == 0 < 0.4 < rows["raw"]["leak"]["mean"]
    assert rows["drip-max-2"]["credit_accuracy"]["paper"] == 0.697
    assert rows["drip-tuned"]["credit_accuracy"]["paper"] is None


@pytest.mark.parametrize("arguments", [["--case", "3"], ["--seeds", "0"], ["--out", "file/below"]])
def test_a_wrong_argument_exits_2_with_one_line(tmp_path, arguments):
    (tmp_path / "file").touch()
    done = run("table3.py", *arguments, folder=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("error: ")


def test_folds_test_each_row_once_and_a_release_of_the_secret_scores_as_one(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    from credit.folds import CASES, LABELS, folds
    from credit.scoring import score

    five = list(folds(CASES[2], 5))
    assert sorted(np.concatenate([fold.test for fold in five])) == list(range(1000))
    assert not any(set(fold.train) & set(fold.test) for fold in five)
    scores = score(five[0], lambda rows, seed: np.tile(LABELS["credit"].values[rows, None], 19))
    assert (scores["leak"], scores["credit_accuracy"]) == (pytest.approx(1), 1)
