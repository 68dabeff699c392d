import pytest

from drip_tf.data.notation.options import Expected, ReadOptions
from drip_tf.io.tables import read_table, write_table
from drip_tf.io.tables.formats import delimited


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Columns as lists, with None for missing."""

    def read(content, hints=None, **options):
        path = content if hasattr(content, "exists") else save(content)
        expected = Expected(hints or {})
        frame = read_table(path, options=ReadOptions(**options), expected=expected).frame
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return read


@pytest.fixture
def rewritten(save, tmp_path):
    """The bytes of a file that was read, changed and written in its own dialect."""

    def rewritten(content, change=lambda frame: frame, *, exact=False, hints=None, **options):
        expected = Expected(hints or {})
        table = read_table(save(content), options=ReadOptions(**options), expected=expected)
        write_table(change(table.frame), tmp_path / "out", table.dialect, exact=exact)
        return (tmp_path / "out").read_bytes()

    return rewritten


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
