import operator
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow


QUICK = ["--case", "2", "--quick", "--out", "here"]


@pytest.fixture(scope="module")
def case2(tmp_path_factory, run_script):
    folder = tmp_path_factory.mktemp("table3")
    done = run_script("table3.py", *QUICK, folder=folder)
    assert done.returncode == 0, done.stderr
    return folder / "here", done


@pytest.mark.slow
def test_a_quick_table_3_runs_from_any_folder_and_is_labelled(case2, read_rows):
    folder, done = case2
    assert done.stdout.startswith("Smoke run")
    written = {path.name for path in folder.iterdir()}
    assert written == {f"table3_case2_quick.{suffix}" for suffix in ("md", "json", "png")}
    paper = read_rows(folder / "table3_case2_quick.json", "paper")
    drip_max = ["drip-max-1", "drip-max-2", "drip-max-legacy"]
    assert list(paper) == ["raw", "guess", *drip_max, "vfae", "dpca", "drip-tuned"]
    assert paper["drip-max-2"]["credit_accuracy"] == 0.697
    assert paper["drip-tuned"]["credit_accuracy"] is None


@pytest.mark.slow
def test_drip_max_hides_credit_while_the_legacy_model_still_reads_age(case2, read_rows):
    rows = read_rows(case2[0] / "table3_case2_quick.json")
    assert rows["guess"]["credit_accuracy"] == 0.7
    assert rows["guess"]["leak"] == 0
    assert rows["raw"]["leak"] > 0.4
    assert rows["raw"]["likeness"] == pytest.approx(1)
    assert rows["drip-max-legacy"]["leak"] < 0.25
    assert rows["drip-max-legacy"]["legacy_age_mae"] < rows["guess"]["legacy_age_mae"] - 0.005


def test_each_row_is_printed_by_its_plain_name_as_it_is_done(case2):
    _, done = case2
    assert "DRIP-Max as printed, λ1 = 2: Credit leak" in done.stderr
    assert "drip-" not in done.stdout


def test_a_stopped_run_computes_only_the_folds_that_it_lacks(case2, run_script, read_rows):
    folder = case2[0].parent
    before = read_rows(case2[0] / "table3_case2_quick.json")
    lost, *kept = sorted((folder / ".cache" / "table3").iterdir(), key=os.path.getmtime)
    written = list(map(os.path.getmtime, kept))
    lost.unlink()
    assert run_script("table3.py", *QUICK, folder=folder).returncode == 0
    assert lost.exists()
    assert list(map(os.path.getmtime, kept)) == written
    assert read_rows(case2[0] / "table3_case2_quick.json") == before


def test_a_term_of_ones_own_is_audited_and_stands_beside_table_3(tmp_path, run_script, read_rows):
    done = run_script("own_method.py", "--quick", "--out", ".", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "informed" in done.stdout
    rows = read_rows(tmp_path / "own_method_quick.json")
    own = rows["Distance correlation"]
    assert own["leak"] < rows["raw"]["leak"] / 2
    assert own["legacy_age_mae"] < 0.137  # guessing has 0.142 on this fold


@pytest.mark.parametrize(
    "arguments",
    [
        ["--case", "3"],
        ["--seeds", "0"],
        ["--out", "file/below"],
        ["--case", "2", "--methods", "dca"],
    ],
)
def test_a_wrong_argument_exits_2_with_one_line(tmp_path, run_script, arguments):
    (tmp_path / "file").touch()
    done = run_script("table3.py", *arguments, folder=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("error: ")


def test_a_script_starts_from_any_folder(tmp_path):
    script = Path(__file__).parents[2] / "reproduce" / "table3.py"
    done = subprocess.run([sys.executable, script, "--help"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"--case" in done.stdout


def test_folds_test_each_row_once():
    from credit.folds import CASES, fold_of

    five = [fold_of(CASES[2], index) for index in range(5)]
    assert sorted(np.concatenate([fold.test for fold in five])) == list(range(1000))
    assert not any(set(fold.train) & set(fold.test) for fold in five)


@pytest.mark.slow
def test_a_release_of_the_secret_scores_as_one():
    from credit.folds import CASES, fold_of
    from credit.informed import InformedAttacker
    from credit.scoring import score

    def release(rows, seed):
        return np.tile(fold.private.values[rows, None], 19)

    fold = fold_of(CASES[2], 0)
    attacker = InformedAttacker(fold)
    scores = score(fold, release, attacker)
    assert scores["credit_accuracy"] == 1
    assert scores["leak"] == attacker.leak(release) == pytest.approx(1)


@pytest.mark.slow
def test_each_fold_has_its_own_seed_and_nothing_carries_over_from_the_last():
    from dataclasses import replace

    from credit.folds import CASES, fold_of
    from credit.rows import methods_of

    fold = fold_of(CASES[2], 0)
    fit = methods_of(CASES[2], True)["drip-max-1"]  # which the smoke run has compiled
    first = fit(fold)(fold.test, 0)
    reseeded = fit(replace(fold, seed=1))(fold.test, 0)
    again = fit(fold)(fold.test, 0)
    # So few steps at the printed rate move little, so only other first weights differ this much.
    assert np.abs(first - reseeded).mean() > 0.1
    np.testing.assert_allclose(first, again, atol=1e-5)


def test_workers_are_other_processes_and_answer_in_order():
    from credit.workers import spread

    pieces = [int, os.getpid, str]
    zero, process, empty = spread(operator.call, pieces, workers=2)
    assert (zero, empty) == (0, "")
    assert process != os.getpid()


@pytest.mark.parametrize("number", [1, 2])
def test_the_attacker_learns_its_soft_labels_from_rows_without_the_secret(number):
    """With the secret among them they would be the hard labels, which teach it less."""
    from credit.folds import CASES, fold_of
    from credit.informed import InformedAttacker

    case = CASES[number]
    assert case.private not in InformedAttacker(fold_of(case, 0)).judge._table.inputs
