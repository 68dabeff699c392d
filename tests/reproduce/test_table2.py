from itertools import count, islice

import numpy as np
import pytest
from scipy.stats import norm

pytestmark = pytest.mark.slow
QUICK = ["--quick", "--out", "out"]
ROWS = ["raw", "drip-var", "drip-tuned"]
STORED = "out/table2_partial_standin_quick.json"


@pytest.fixture(scope="module")
def table(tmp_path_factory, run_script):
    folder = tmp_path_factory.mktemp("table2")
    done = run_script("table2.py", *QUICK, "--methods", *ROWS, folder=folder)
    assert done.returncode == 0, done.stderr
    return folder, done


def experiment_in(folder):
    """The experiment of a quick run in `folder`."""
    from faces import options

    arguments = ["--quick", "--standin", "--cache", str(folder / ".cache" / "faces")]
    study = options.Study(options.parser(None).parse_args(arguments))
    return next(study.experiments())


@pytest.mark.slow
def test_without_data_the_table_says_so_and_shows_no_figure_of_the_paper(table, read_rows):
    folder, done = table
    assert "STAND-IN" in done.stdout
    assert "susanqq.github.io" in done.stdout
    assert "(paper" not in done.stdout
    assert list(read_rows(folder / STORED)) == ROWS


@pytest.mark.slow
def test_the_tuned_recipe_hides_gender_and_keeps_age(table, read_rows):
    rows = read_rows(table[0] / STORED)
    assert rows["raw"]["gender_accuracy"] > 0.9
    assert rows["drip-tuned"]["gender_accuracy"] < 0.75
    assert rows["drip-tuned"]["age_accuracy"] > 0.9


@pytest.mark.slow
def test_the_strongest_attacker_counts_and_the_retrained_one_stands_beside_it(table, read_rows):
    scores = read_rows(table[0] / STORED)["drip-tuned"]
    models = ("linear", "linear-unseen", "cnn")
    retrained = [scores[f"gender_{model}"] for model in models]
    informed = [scores[f"gender_{model}-informed"] for model in models]
    assert scores["retrained_gender_accuracy"] == max(retrained)
    assert scores["gender_accuracy"] == max(retrained + informed)


def test_the_attacker_of_the_code_counts_only_where_there_is_a_code(table, read_rows):
    rows = read_rows(table[0] / STORED)
    assert rows["drip-var"]["gender_accuracy"] >= rows["drip-var"]["gender_code-informed"]
    assert "gender_code-informed" not in rows["drip-tuned"]


def test_the_attacker_of_the_code_reaches_the_bayes_accuracy():
    from faces.code_attacker import fit_and_score

    generator = np.random.default_rng(0)
    labels = np.arange(6000) % 2
    codes = np.zeros((len(labels), 8))
    codes[:, 0] = 0.8 * (labels - 0.5)
    received = generator.normal(codes, 0.4)
    scores = fit_and_score(codes, labels, received, 0.4, 5, generator)
    assert np.mean(scores.argmax(axis=1) == labels) == pytest.approx(norm.cdf(1), abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("row", ROWS[1:])
def test_the_informed_attacker_gets_the_trained_sanitizer_with_fresh_noise(table, row, monkeypatch):
    from faces import methods

    experiment = experiment_in(table[0])
    cached = methods.sanitize(experiment, row, experiment.candidates(row)[0])
    pixels = experiment.split.train.pixels
    first, second = islice(cached.fresh(pixels, seed=0), 2)
    assert (first != second).any()
    assert (first != cached.faces("train")).any()
    # With the stored release's own noise, it must give that release.
    monkeypatch.setattr(methods, "_FIRST_FRESH_POSITION", 0)
    np.testing.assert_allclose(next(cached.fresh(pixels, seed=0)), cached.faces("train"), atol=1)


@pytest.mark.slow
def test_figure_7_trains_nothing_that_the_table_has_trained(table, run_script):
    folder, first = table
    done = run_script("figure7.py", *QUICK, "--methods", "drip-var", folder=folder)
    assert "drip-var: training" in first.stderr
    assert done.returncode == 0, done.stderr
    assert "training" not in done.stderr
    picture = folder / "out" / "figure7_partial_standin_quick.png"
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_wrong_data_path_exits_2_and_never_falls_back_to_stand_ins(tmp_path, run_script):
    done = run_script("table2.py", *QUICK, "--data", "absent", folder=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert not list((tmp_path / "out").iterdir())
    assert done.stderr.startswith("error: there is no folder or archive absent")


def test_the_announced_time_counts_every_step_candidate_and_seed(tmp_path, monkeypatch, capsys):
    from dataclasses import replace

    from faces import estimate
    from faces.presets import BUDGETS

    experiment = replace(experiment_in(tmp_path), budget=BUDGETS["paper"])
    monkeypatch.setattr(estimate, "seconds_per_step", lambda experiment, row: 1.2)
    estimate.announce_duration(experiment, ["raw", "drip-var", "gap", "regulariser-none"], seeds=2)
    # 2 seeds × (3 + 3 + 1) × 30,000 steps × 1.2 s
    assert "about 140.0 hours" in capsys.readouterr().err


def test_the_printed_game_goes_on_from_a_shorter_run(table, run_script, read_rows, monkeypatch):
    from faces import methods

    folder, _ = table
    done = run_script("printed_game.py", *QUICK, "--steps", "2", folder=folder)
    assert done.returncode == 0, done.stderr
    assert list(read_rows(folder / "out" / "printed_game_standin_quick.json")) == ["raw", "2"]

    experiment = experiment_in(folder)
    trained = []

    def note_start(game, *args, steps, **options):
        trained.append((int(game.optimizer.iterations), steps))
        return {}

    monkeypatch.setattr(methods, "train", note_start)
    releases = dict(methods.stretches(experiment, "drip-var-printed", [2, 5]))
    assert trained == [(2, 3)]
    np.testing.assert_array_equal(releases[2].faces("test"), releases[5].faces("test"))


def test_a_stage_is_computed_again_only_for_other_settings_or_a_damaged_file(tmp_path):
    from common.stages import Stages

    calls = count()

    def compute(folder):
        return {"call": next(calls)}, {}

    def value(settings):
        return Stages(tmp_path).run("stage", settings, compute).facts["call"]

    assert [value({"steps": 1}), value({"steps": 2}), value({"steps": 1})] == [0, 1, 0]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert value({"steps": 1}) == 2
