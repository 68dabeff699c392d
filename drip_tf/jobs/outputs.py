"""What the kinds of data share in their output: a checked release and map, and aligned text."""

from collections.abc import Iterator
from pathlib import Path

from drip_tf.auditing import printable
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import check_output, real_path
from drip_tf.jobs.settings import ApplySettings

_WIDEST_COLUMN = 40  # a longer cell pushes its own line out, and not every line


def check_release_and_map(output: Path, inputs: list[Path], settings: ApplySettings) -> None:
    """For a release that is one file."""
    check_output(output, inputs=inputs)
    if settings.map_file is None:
        if settings.shuffle:
            notice("Without --map the order cannot be undone, so this release cannot be audited.")
        return
    if not settings.shuffle:
        raise DripError("--map records the order that --shuffle makes. Give both, or neither.")
    if real_path(settings.map_file) == real_path(output):
        raise DripError(
            f"the release and its map cannot both be {output}. Choose another path for one."
        )
    check_output(settings.map_file, inputs=inputs)


def aligned(rows: list[list[str]]) -> Iterator[str]:
    """Indented lines with the cells in columns."""
    rows = [list(map(printable, row)) for row in rows]
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths = [min(length, _WIDEST_COLUMN) for length in longest]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        yield "  " + "  ".join(cells).rstrip()
