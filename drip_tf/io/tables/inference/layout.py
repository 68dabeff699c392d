"""Finding the header among a file's first rows, with titles above it and units below."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import Rows
from drip_tf.io.tables.notation.cells import BLANKS, DOUBTFUL_GAPS, GAPS
from drip_tf.limits import MAX_COLUMNS
from drip_tf.names import fold

HEAD_ROWS = 200
_MOST_TITLE_ROWS = 50
_FIGURE = re.compile(r"[(+\-−$€£¥₹ ]*[.,]?\d[\d\s.,'’:/T+\-eE]*[)%$€£¥₹Z]*")
Row = Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Layout:
    header: tuple[str, ...]
    above: Rows = ()
    below: Rows = ()

    @property
    def start(self) -> int:
        """The position of the first row of data."""
        return len(self.above) + 1 + len(self.below)


def filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell.strip(BLANKS)]


def check_width(width: int, source: object) -> None:
    if width > MAX_COLUMNS:
        raise DripError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Remove those not needed."
        )


def known_names(row: Row, names: Collection[str]) -> int:
    return len({fold(cell.strip(BLANKS)) for cell in row} & {fold(name) for name in names})


def find_layout(
    rows: Sequence[Row], source: object, *, names: Collection[str] = (), at: int | None = None
) -> Layout:
    """`rows` include blank ones. `names` are columns that the header should have; `at` is its row, from 1."""
    used = [position for position, row in enumerate(rows) if filled(row)]
    if not used:
        raise DripError(f"{source} is empty. Export the table again.")
    if at is not None and at - 1 not in used:
        raise DripError(
            f"row {at} of {source} is empty or far down, so it is not the header. Check --header-row."
        )
    check_width(max(len(rows[position]) for position in used), source)
    body = [rows[position] for position in used[len(used) // 2 :][:20]]
    figures = _figure_columns(body)
    top = used[:_MOST_TITLE_ROWS]
    header = at - 1 if at is not None else _find_header(rows, top, body, figures)
    if at is None and names and not known_names(rows[header], names):
        header = max([header, *top], key=lambda position: known_names(rows[position], names))
    end = header + 1
    while end < min(header + 4, len(rows) - 1) and _is_second_header(
        rows[end], rows[end + 1 :], figures
    ):
        end += 1
    return Layout(
        header=tuple(rows[header]),
        above=tuple(map(tuple, rows[:header])),
        below=tuple(map(tuple, rows[header + 1 : end])),
    )


def _cell(row: Row, position: int) -> str:
    return row[position].strip(BLANKS) if position < len(row) else ""


def _is_figure(cell: str) -> bool:
    return len(cell) < 50 and _FIGURE.fullmatch(cell) is not None


def _is_gap(cell: str) -> bool:
    return cell in GAPS or cell in DOUBTFUL_GAPS


def _figure_columns(body: Sequence[Row]) -> list[int]:
    """The columns that hold numbers or dates, by which a row of data differs from a row of names."""
    columns = ([_cell(row, position) for row in body] for position in range(max(map(len, body))))
    votes = ([_is_figure(cell) for cell in column if not _is_gap(cell)] for column in columns)
    return [position for position, vote in enumerate(votes) if sum(vote) > len(vote) / 2]


def _find_header(
    rows: Sequence[Row], top: list[int], body: Sequence[Row], figures: list[int]
) -> int:
    """The row with most names above the first row of figures. Without figures, the first that is mostly filled."""
    used = {position for row in body for position in filled(row)}
    index = {0} & set(figures)  # row numbers, over which pandas and R leave the header blank
    wide = [
        position for position in top if len({*filled(rows[position]), *index}) > len(used) / 2
    ] or top
    candidates = []
    for position in wide if figures else wide[:1]:
        if any(_is_figure(_cell(rows[position], column)) for column in figures):
            break
        candidates.append(position)

    def distinct_names(position: int) -> int:
        return len({text for cell in rows[position] if not _is_gap(text := cell.strip(BLANKS))})

    best = max(candidates, key=distinct_names, default=wide[0])
    # A later row has to be names throughout: else it is data whose figures are missing.
    return (
        best
        if all(not _is_gap(_cell(rows[best], column)) for column in set(figures) - index)
        else wide[0]
    )


def _is_second_header(row: Row, later: Sequence[Row], figures: list[int]) -> bool:
    """Words where the rows under it have figures, and none of their categories."""
    cells = [_cell(row, column) for column in figures]
    if not figures or not filled(row) or any(map(_is_figure, cells)):
        return False
    if all(re.fullmatch(r"[-–—:=]+", _cell(row, column)) for column in filled(row)):
        return True
    words = [
        column for column in set(filled(row)) - set(figures) if not _is_gap(_cell(row, column))
    ]
    if any(_cell(row, column) == _cell(other, column) for column in words for other in later):
        return False
    named = [column for column in figures if not _is_gap(_cell(row, column))]
    if any(_cell(row, column) == _cell(other, column) for column in named for other in later):
        return False
    # One odd cell is a slip in a row of data, unless the row has nothing else.
    return len(named) > 1 or (
        len(named) == 1 and len(row) > 1 and not words and not re.search(r"\d", "".join(cells))
    )
