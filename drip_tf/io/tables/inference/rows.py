"""What a file's first rows, as lists of cells, are judged by."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from drip_tf.data.notation.cells import BLANKS, DOUBTFUL_GAPS, GAPS
from drip_tf.data.notation.numbers import is_bound
from drip_tf.names import fold

Row = Sequence[str]

HEAD_ROWS = 200  # enough to get past any titles, and to see categories repeat
_FIGURE = re.compile(r"[(+\-−$€£¥₹ ]*[.,]?\d[\d\s.,'’:/T+\-eE]*[)%$€£¥₹Z]*")
_LONGEST_FIGURE = 50  # characters, which is more than a time with its zone takes


def filled(row: Row) -> list[int]:
    """The positions of the cells that are not blank."""
    return [position for position, text in enumerate(row) if text.strip(BLANKS)]


def cell(row: Row, position: int) -> str:
    """Trimmed, and empty past the row's end."""
    return row[position].strip(BLANKS) if position < len(row) else ""


def is_gap(text: str) -> bool:
    return text in GAPS or text in DOUBTFUL_GAPS


def is_figure(text: str) -> bool:
    """A number, a top or bottom code, a date or a time, in any notation."""
    if len(text) >= _LONGEST_FIGURE:
        return False
    return _FIGURE.fullmatch(text) is not None or is_bound(text)


def values(rows: Sequence[Row], position: int) -> list[str]:
    """A column's cells, without the missing ones."""
    texts = (cell(row, position) for row in rows)
    return [text for text in texts if not is_gap(text)]


def mostly_figures(texts: Sequence[str]) -> bool:
    return sum(map(is_figure, texts)) > len(texts) / 2


def figure_columns(rows: Sequence[Row]) -> list[int]:
    """The columns of numbers or dates, by which a row of data differs from a row of names."""
    width = max(map(len, rows), default=0)
    return [position for position in range(width) if mostly_figures(values(rows, position))]


def usual_width(rows: Sequence[Row]) -> int:
    """Of the rows that are not blank. Zero if all are."""
    widths = Counter(len(row) for row in rows if filled(row))
    return widths.most_common(1)[0][0] if widths else 0


def known_names(row: Row, names: Collection[str]) -> int:
    """How many of these names the row has."""
    cells = {fold(text.strip(BLANKS)) for text in row}
    return len(cells.intersection(map(fold, names)))
