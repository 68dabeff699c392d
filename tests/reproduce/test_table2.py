import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "reproduce"


def run(script, folder, *options):
    environment = {name: value for name, value in os.environ.items() if name != "DRIP_DATA"}
    command = [sys.executable, SCRIPTS / script, "--quick", "--out", "out", *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table2")
    done = run("table2.py", folder, "--methods", "raw", "drip-var")
    assert done.returncode == 0, done.stderr
    return folder, done


def test_without_data_the_table_says_so_and_shows_no_figure_of_the_paper(first):
    folder, done = first
    assert "STAND-IN" in done.stdout
    assert "susanqq.github.io" in done.stdout
    assert "paper" not in done.stdout
    rows = json.loads((folder / "out" / "table2_partial_standin_quick.json").read_text())["rows"]
    assert list(rows) == ["raw", "drip-var"]
    assert rows["raw"]["gender_accuracy"]["mean"] > 0.8
    attackers = [
        rows["drip-var"][f"gender_{name}"]["mean"] for name in ("linear", "linear-unseen", "cnn")
    ]
    assert rows["drip-var"]["gender_accuracy"]["mean"] == max(attackers)


def test_figure_7_trains_nothing_that_the_table_has_trained(first):
    folder, table = first
    done = run("figure7.py", folder, "--methods", "drip-var")
    assert "drip-var: training" in table.stderr
    assert done.returncode == 0
    assert "training" not in done.stderr
    assert (
        (folder / "out" / "figure7_partial_standin_quick.png").read_bytes().startswith(b"\x89PNG")
    )


def test_a_wrong_data_path_exits_2_and_never_falls_back_to_stand_ins(tmp_path):
    done = run("table2.py", tmp_path, "--data", "absent")
    assert (done.returncode, done.stdout, list((tmp_path / "out").iterdir())) == (2, "", [])
    assert done.stderr.startswith("error: there is no folder or archive absent")


def test_a_stage_is_computed_again_only_for_other_settings_or_a_damaged_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    from faces.stages import Stages

    calls = iter(range(9))

    def value(settings):
        return (
            Stages(tmp_path)
            .run("stage", settings, lambda folder: ({"call": next(calls)}, {}))
            .facts["call"]
        )

    assert [value({"steps": 1}), value({"steps": 2}), value({"steps": 1})] == [0, 1, 0]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert value({"steps": 1}) == 2
