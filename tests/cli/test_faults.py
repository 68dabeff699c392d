"""Whatever stops a command, the earlier output is intact and nothing partial looks complete."""

import signal
import stat
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from drip_tf import TableSanitizer
from drip_tf.cli import fit

pytestmark = pytest.mark.slow

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

SIGNAL_AFTER_ONE_CHUNK = """
import os, sys
from drip_tf.cli import main
from drip_tf.io.tables import writing
from drip_tf.io.tables.formats import delimited
delimited.BLOCK_BYTES, write, number = 5000, writing.TableWriter.write, int(sys.argv.pop())
writing.TableWriter.write = lambda self, batch: (write(self, batch), os.kill(os.getpid(), number))
main()
"""


def visible_files():
    return [path.name for path in Path().iterdir() if not path.name.startswith(".")]


@posix
def test_a_kill_in_mid_write_leaves_the_earlier_release(model, data):
    Path("out.csv").write_text("earlier")
    command = [
        sys.executable,
        "-c",
        SIGNAL_AFTER_ONE_CHUNK,
        "apply",
        model,
        data,
        "-o",
        "out.csv",
        str(signal.SIGKILL.value),
    ]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert Path("out.csv").read_text() == "earlier" and visible_files() == ["out.csv"]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_in_mid_write_leaves_neither_release_nor_map(
    name, drip, model, data, monkeypatch, request
):
    number = getattr(signal, name)
    previous = signal.signal(number, signal.SIG_DFL)  # a test run in the background ignores SIGINT
    request.addfinalizer(lambda: signal.signal(number, previous))
    monkeypatch.setattr(
        "drip_tf.io.tables.writing.TableWriter.write", lambda *_: signal.raise_signal(number)
    )
    result = drip("apply", model, data, "-o", "out.csv", "--shuffle", "--map", "map.csv")
    assert (result.status, result.err) == (128 + number, "stopped: no partial output was left.\n")
    assert not list(Path().iterdir())


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx"])
def test_a_full_disk_leaves_the_earlier_release(name, drip, model, data):
    import resource

    Path(name).write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        result = drip("apply", model, data, "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.status == 2 and f"error: cannot write {name}" in result.err
    assert Path(name).read_text() == "earlier" and len(list(Path().iterdir())) == 1


def test_an_interrupted_fit_resumes_without_training_again(drip, people, monkeypatch):
    from drip_tf import Game

    people[["job", "height", "sex"]][:60].to_csv("in.csv", index=False)
    command = [
        "fit",
        "in.csv",
        "--private",
        "sex",
        "--method",
        "variational",
        "--lambda1",
        3,
        "--steps",
        2,
        "-o",
        "model.drip",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(TableSanitizer, "save", lambda *_: signal.raise_signal(signal.SIGTERM))
        stopped = drip(*command)
    assert stopped.status == 143 and "same command resumes" in stopped.err
    assert visible_files() == ["in.csv"]
    if sys.platform != "win32":
        assert stat.S_IMODE(Path(".model.drip.checkpoint").stat().st_mode) == 0o700

    monkeypatch.setattr(Game, "fit", lambda *_, **__: pytest.fail("trained again"))
    resumed = drip(*command)
    assert resumed.status == 0 and "Resuming" in resumed.err
    assert sorted(path.name for path in Path().iterdir()) == [
        "in.csv",
        "model.drip",
        "model.drip.key",
    ]


@posix
@pytest.mark.parametrize("left_open", [False, True])
def test_only_its_owner_can_open_the_checkpoint_folder(left_open):
    if left_open:
        Path(".model.drip.checkpoint").mkdir(mode=0o755)
    with (
        warnings.catch_warnings(action="ignore"),
        fit._checkpoint_beside(Path("model.drip")) as folder,
    ):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
