import errno
import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from drip_tf import DripError
from drip_tf.io import atomic
from drip_tf.io.atomic import (
    atomic_file,
    atomic_folder,
    check_output,
    private_folder,
    write_new,
    write_text,
)


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), DripError)],
)
def test_a_fault_leaves_the_earlier_file_and_nothing_else(tmp_path, fault, seen):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(seen), atomic_file(tmp_path / "out.csv") as partial:
        partial.write_text("half")
        raise fault
    with pytest.raises(seen), atomic_folder(tmp_path / "out") as partial:
        (partial / "one.png").touch()
        raise fault
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "earlier"}


def test_an_input_is_never_an_output_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("in.csv", "link.csv", "hard.csv"):
        with pytest.raises(DripError, match="also an input"):
            check_output(tmp_path / name, inputs=[source])
    with pytest.raises(DripError, match="there is no folder"):
        check_output(tmp_path / "nowhere" / "out.csv")


@pytest.fixture
def umask():
    earlier = os.umask(0o027)
    yield
    os.umask(earlier)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_output_is_the_owners_until_it_is_whole_and_then_follows_the_umask(tmp_path, umask):
    with atomic_file(tmp_path / "out.csv") as partial:
        partial.write_text("rows")
        assert mode(partial.parent) == 0o700
    with atomic_folder(tmp_path / "out") as partial:
        assert mode(partial.parent) == 0o700
    modes = {path.name: mode(path) for path in tmp_path.iterdir()}
    assert modes == {"out.csv": 0o640, "out": 0o750}


def test_a_replaced_file_keeps_its_mode_unless_it_is_private(tmp_path):
    path = tmp_path / "out.csv"
    path.touch()
    path.chmod(0o664)
    write_text(path, "release")
    assert mode(path) == 0o664
    write_text(path, "map", private=True)
    assert mode(path) == 0o600


def test_private_folders_are_the_owners_alone(tmp_path, umask):
    tmp_path.chmod(0o755)
    folder = private_folder(tmp_path / "runs" / "first")
    assert [mode(path) for path in (folder, folder.parent, tmp_path)] == [0o700, 0o700, 0o755]


def test_a_loop_of_links_and_a_missing_path_get_a_message(tmp_path):
    loop = tmp_path / "loop"
    loop.symlink_to(loop)
    for path in (loop, loop / "out.csv"):
        with pytest.raises(DripError, match="loop of symbolic links"):
            check_output(path)
        with pytest.raises(DripError, match="loop of symbolic links"):
            check_output(tmp_path / "out.csv", inputs=[path])
        with pytest.raises(DripError, match="loop of symbolic links"):
            private_folder(path)
    with pytest.raises(DripError, match="not None"):
        check_output(None)


def test_a_dash_is_not_taken_for_a_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DripError, match="standard output"):
        write_text("-", "rows")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("has_links", [True, False])
def test_of_many_that_race_for_a_new_file_one_wins(has_links, tmp_path, monkeypatch):
    racers = 8
    all_ready = threading.Barrier(racers, timeout=30)
    link = os.link

    def link_at_once(source, target):
        all_ready.wait()
        if not has_links:
            raise OSError(errno.EPERM, "Operation not permitted")
        link(source, target)

    monkeypatch.setattr(os, "link", link_at_once)
    path = tmp_path / "model.key"
    with ThreadPoolExecutor(racers) as pool:
        won = list(pool.map(lambda racer: write_new(path, bytes([racer]) * 32), range(racers)))
    assert sum(won) == 1
    assert write_new(path, b"later") is False
    assert path.read_bytes() == bytes([won.index(True)]) * 32
    assert mode(path) == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_all_is_on_the_disk_before_an_output_has_its_name_and_the_name_after(tmp_path, monkeypatch):
    out = tmp_path / "out"
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, out.exists())))
    with atomic_folder(out) as partial:
        (partial / "inner").mkdir()
        (partial / "inner" / "one.png").write_text("pixels")
    for path in (out, out / "inner", out / "inner" / "one.png"):
        assert (path.stat().st_ino, False) in synced
    assert synced[-1] == (tmp_path.stat().st_ino, True)

    out = tmp_path / "out.csv"
    write_text(out, "rows")
    assert (out.stat().st_ino, False) in synced
    assert synced[-1] == (tmp_path.stat().st_ino, True)


def test_on_windows_only_private_outputs_are_made_in_a_closed_folder(tmp_path, umask, monkeypatch):
    monkeypatch.setattr(atomic, "_WINDOWS", True)
    with atomic_folder(tmp_path / "out") as partial:
        assert [mode(partial), mode(partial.parent)] == [0o750, 0o750]
    with atomic_file(tmp_path / "map.csv", private=True) as partial:
        assert mode(partial.parent) == 0o700
