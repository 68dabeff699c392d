import errno
import os
import stat

import pytest

from drip_tf import DripError
from drip_tf.io.atomic import (
    atomic_file,
    atomic_folder,
    check_output,
    private_file,
    private_folder,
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
        assert mode(partial) == 0o600
    with atomic_folder(tmp_path / "out") as partial:
        assert mode(partial) == 0o700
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


def test_private_folders_and_files_are_the_owners_alone(tmp_path, umask):
    tmp_path.chmod(0o755)
    folder = private_folder(tmp_path / "runs" / "first")
    private_file(folder / "weights").write_text("1 2 3")
    assert [mode(path) for path in (folder, folder.parent, tmp_path)] == [0o700, 0o700, 0o755]
    assert mode(folder / "weights") == 0o600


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
