import errno

import pytest

from drip_tf import DripError
from drip_tf.io.atomic import atomic_file, atomic_folder, check_output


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
