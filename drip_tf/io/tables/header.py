"""Telling a row of names from a record, so that no record becomes a header.

A header is copied into models, releases and messages, and its record would go with it, raw.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence

from drip_tf.data.notation.cells import BLANKS, DOUBTFUL_GAPS, GAPS
from drip_tf.data.notation.numbers import is_bound
from drip_tf.errors import DripError
from drip_tf.names import fold, listing

# A figure against a word says more than a category does: a column "married" may hold "married".
_STRONG = 2
_WEAK = 1
_YEARS = range(1900, 2101)
_LONG_SERIES = 6  # figures; one record in 720 has so many in rising order by chance
_FIX = "If the file has no header, give --no-header, which names the columns 1, 2, ..."

Row = Sequence[str]

HEAD_ROWS = 200  # enough to get past any titles, and to see categories repeat
_FIGURE = re.compile(r"[(+\-−$€£¥₹ ]*[.,]?\d[\d\s.,'’:/T+\-eE]*[)%$€£¥₹Z]*")
_LONGEST_FIGURE = 50  # characters, which is more than a time with its zone takes


def check_header(
    header: Row, body: Sequence[Row], names: Collection[str], source: object, line: int
) -> None:
    """Refuse a header that is more like the rows of `body` than unlike. No message quotes it."""
    if _has_names(header, names):
        return
    votes = _votes(header, body)
    alike = sum(vote for vote in votes if vote > 0)
    unlike = -sum(vote for vote in votes if vote < 0)
    place = "the first line" if line == 1 else f"line {line}"
    if alike and alike >= unlike:
        raise DripError(
            f"{place} of {source} looks like a record, not like column names. {_FIX} "
            f"If that line is the header, give --header-row {line}."
        )
    if names and not unlike and not known_names(header, names):
        raise DripError(
            f"no column {listing(_quoted(names), most=5)} in {place} of {source}, which may be a "
            f"record. {_FIX} If that line is the header, --header-row {line} lists its names."
        )


def _has_names(header: Row, names: Collection[str]) -> bool:
    """Whether most cells are known names. Mere numbers prove nothing: a record may hold them."""
    if all(name.isdecimal() for name in names):
        return False
    return known_names(header, names) > max(1, len(header) / 2)


def _quoted(names: Collection[str]) -> list[str]:
    return [f'"{name}"' for name in names]


def _votes(header: Row, body: Sequence[Row]) -> list[int]:
    """For each column: over zero if the header's cell is like those below it, under if unlike."""
    cells = [cell(header, position) for position in range(len(header))]
    series = _is_series([text for text in cells if is_figure(text)])
    return [_vote(text, values(body, position), series) for position, text in enumerate(cells)]


def _vote(text: str, below: Sequence[str], series: bool) -> int:
    if is_gap(text) or not below:
        return 0
    distinct = set(map(fold, below))
    recurs = fold(text) in distinct
    if mostly_figures(below):
        if not is_figure(text) or (series and not recurs):
            return -_STRONG
        # A date or a band (`20-29`, `65+`) may name a column of plain numbers.
        return _STRONG if _has_parts(text) in set(map(_has_parts, below)) else -_STRONG
    if recurs:
        # A column with one value is a tick box, and is often named after that value.
        return _WEAK if len(distinct) > 1 else 0
    if len(distinct) <= len(below) / 2:
        return -_WEAK
    shape = _shape(text)
    if re.search("[9@]", shape) and shape in set(map(_shape, below)):
        return _WEAK  # an address or a code like the others
    return 0


def _has_parts(figure: str) -> bool:
    return re.search(r"\d[-/:]\d", figure) is not None or is_bound(figure)


def _shape(text: str) -> str:
    """`ann12@mail.org` and `bo7@post.nl` have the same."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


def _is_series(figures: Sequence[str]) -> bool:
    """Whether figures run as those do that name columns: years, positions, wavelengths."""
    try:
        numbers = [float(text) for text in figures]
    except ValueError:
        return False
    if not numbers or len(set(numbers)) < len(numbers):
        return False
    if all(number in _YEARS for number in numbers):
        return True
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    counting = steps <= {1} and numbers[0] in (0, 1)
    even = len(numbers) > 2 and len(steps) == 1
    rising = len(numbers) >= _LONG_SERIES and min(steps) > 0
    return counting or even or rising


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
