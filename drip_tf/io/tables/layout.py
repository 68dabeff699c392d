"""Finding a file's header among its titles and headings, and naming its columns."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from drip_tf.data.notation.cells import Cells, clean_texts
from drip_tf.data.notation.options import Expected, ReadOptions
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import HeadingRows
from drip_tf.io.tables.header import (
    Row,
    cell,
    check_header,
    figure_columns,
    filled,
    is_figure,
    is_gap,
    known_names,
    usual_width,
    values,
)
from drip_tf.limits import MAX_COLUMNS
from drip_tf.names import listing

_MOST_TITLE_ROWS = 50
_MOST_ROWS_BELOW = 3
_BODY_ROWS = 20  # from the middle of the first rows, to show which columns hold figures
_QUALTRICS_MARK = re.compile(r"""\{["']ImportId["'].*""")


@dataclass(frozen=True, kw_only=True)
class HeaderLayout:
    """In a file that is not `headed`, the header's cells are all empty."""

    header: tuple[str, ...]
    above: HeadingRows = ()
    below: HeadingRows = ()
    headed: bool = True
    from_tool: bool = False  # a survey tool wrote the rows below, before there were any answers

    @property
    def start(self) -> int:
        """The position of the first row of data."""
        header_rows = 1 if self.headed else 0
        return len(self.above) + header_rows + len(self.below)


def check_width(width: int, source: object) -> None:
    if width > MAX_COLUMNS:
        raise DripError(
            f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Remove those not needed."
        )


def find_layout(
    rows: Sequence[Row],
    source: object,
    options: ReadOptions,
    names: Collection[str],
    skipped: int = 0,
) -> HeaderLayout:
    """`rows` include blank ones, and follow `skipped` lines. The header should have `names`."""
    used = [position for position, row in enumerate(rows) if filled(row)]
    if not used:
        raise DripError(f"{source} is empty. Export the table again.")
    check_width(max(len(rows[position]) for position in used), source)
    body = [rows[position] for position in used[len(used) // 2 :][:_BODY_ROWS]]
    figures = figure_columns(body)
    if options.no_header:
        return _without_header(rows, used, figures)
    if options.header_row is None:
        header = _find_header(rows, used, figures, names)
    else:
        header = options.header_row - skipped - 1
        if header not in used:
            raise DripError(
                f"row {options.header_row} of {source} is empty or far down, so it is not the "
                "header. Check --header-row."
            )
    start = _first_record(rows, header, figures)
    if options.header_row is None:
        check_header(rows[header], rows[start:], names, source, line=skipped + header + 1)
    return HeaderLayout(
        header=tuple(rows[header]),
        above=_frozen(rows[:header]),
        below=_frozen(rows[header + 1 : start]),
        from_tool=_is_from_tool(rows[header + 1 : start], rows[start:]),
    )


def _frozen(rows: Sequence[Row]) -> HeadingRows:
    return tuple(map(tuple, rows))


def _without_header(rows: Sequence[Row], used: list[int], figures: list[int]) -> HeaderLayout:
    width = usual_width(rows[used[len(used) // 2] :])
    records = (position for position in used if not _is_title(rows[position], width, figures))
    start = next(records, used[0])
    return HeaderLayout(header=("",) * width, above=_frozen(rows[:start]), headed=False)


def _is_title(row: Row, width: int, figures: list[int]) -> bool:
    """A lone phrase, in a short row or over figures. Anything else may be a record."""
    first, *others = filled(row)
    text = cell(row, first)
    if others or is_gap(text) or is_figure(text):
        return False
    return len(row) < width or (width > 1 and first in figures)


def _find_header(
    rows: Sequence[Row], used: list[int], figures: list[int], names: Collection[str]
) -> int:
    """The row that looks most like a header, unless another has the known names and it has none."""
    top = used[:_MOST_TITLE_ROWS]
    header = _likeliest_header(rows, top, figures)
    # Numbers as names are those of a file without a header, and any record may hold them.
    words = [name for name in names if not name.isdecimal()]
    if not words or known_names(rows[header], words):
        return header
    return max([header, *top], key=lambda position: known_names(rows[position], words))


def _likeliest_header(rows: Sequence[Row], top: list[int], figures: list[int]) -> int:
    """The row with most names above the first figures. Else the first that is mostly filled."""
    columns = set().union(*(filled(rows[position]) for position in top))
    index = {0} & set(figures)  # row numbers, over which pandas and R leave the header blank
    wide = [at for at in top if len({*filled(rows[at]), *index}) > len(columns) / 2] or top
    if not figures:
        return wide[0]
    candidates = []
    for position in wide:
        if _is_survey_heading(rows[position]):
            return top[0] if position == wide[0] else wide[0]
        if any(is_figure(cell(rows[position], column)) for column in figures):
            break
        candidates.append(position)
    best = max(candidates, key=lambda at: _distinct_names(rows[at]), default=wide[0])
    # A later row has to be names throughout: else it is data whose figures are missing.
    has_gaps = any(is_gap(cell(rows[best], column)) for column in set(figures) - index)
    return wide[0] if has_gaps else best


def _distinct_names(row: Row) -> int:
    texts = {cell(row, position) for position in range(len(row))}
    return sum(not is_gap(text) for text in texts)


def _first_record(rows: Sequence[Row], header: int, figures: list[int]) -> int:
    """The position of the first row after the header and the headings under it."""
    possible = range(header + 1, min(header + 1 + _MOST_ROWS_BELOW, len(rows)))
    marked = [position for position in possible if _is_survey_heading(rows[position])]
    if marked:
        return marked[0] + 1
    for position in possible:
        later = rows[position + 1 :]
        if not later or not _is_heading(rows[position], later, figures):
            return position
    return possible.stop


def _is_survey_heading(row: Row) -> bool:
    """Whether a row has what Qualtrics or SurveyMonkey write in the last heading of an export."""
    texts = [cell(row, position) for position in filled(row)]
    if _is_qualtrics_heading(row) or "Open-Ended Response" in texts:
        return True
    return "Response" in texts and _names_nobody(row)


def _is_qualtrics_heading(row: Row) -> bool:
    texts = [cell(row, position) for position in filled(row)]
    return bool(texts) and all(map(_QUALTRICS_MARK.fullmatch, texts))


def _names_nobody(row: Row) -> bool:
    """In SurveyMonkey's export, the first two columns name the respondent and the collector."""
    return not cell(row, 0) and not cell(row, 1)


def _is_from_tool(headings: Sequence[Row], records: Sequence[Row]) -> bool:
    """Whether the rows under a header have a survey tool's form, which no record has."""
    if not headings or not _is_survey_heading(headings[-1]):
        return False
    if _is_qualtrics_heading(headings[-1]):
        return True
    all_named = all(cell(record, 0) for record in records if filled(record))
    return len(headings) == 1 and _names_nobody(headings[0]) and all_named


def _is_heading(row: Row, later: Sequence[Row], figures: list[int]) -> bool:
    """Words where the rows under it have figures, and none of their categories."""
    over_figures = [cell(row, column) for column in figures]
    if not figures or not filled(row) or any(map(is_figure, over_figures)):
        return False
    if all(re.fullmatch(r"[-–—:=]+", cell(row, column)) for column in filled(row)):
        return True
    worded = [column for column in filled(row) if not is_gap(cell(row, column))]
    if any(cell(row, column) in values(later, column) for column in worded):
        return False
    named = set(worded) & set(figures)
    if len(named) != 1:
        return len(named) > 1
    # One odd cell is a slip in a row of data, unless it is a question or the row has nothing else.
    text = cell(row, named.pop())
    alone = len(worded) == 1 and len(row) > 1 and not re.search(r"\d", text)
    return alone or (text.endswith("?") and " " in text)


def numbered(width: int, expected: Expected, source: object) -> list[str]:
    """1, 2, ... If the file lacks columns of the full table, the others keep their numbers."""
    numbers = [str(number) for number in range(1, width + 1)]
    full = list(expected.hints)
    if not expected.withheld or not all(map(str.isdecimal, full)) or width >= len(full):
        return numbers
    remaining = sorted(set(full) - set(expected.withheld), key=int)
    if width == len(remaining):
        return remaining
    if remaining == numbers[: len(remaining)]:  # whatever it lacks comes after those that matter
        return numbers[: len(remaining)] + _unknown(len(remaining), width)
    if any(hint.binding for hint in expected.hints.values()):
        raise DripError(
            f"{source} has {width} columns and no header to tell them by. Give all {len(full)} "
            f"that the model was fitted on, or just columns {listing(remaining)}."
        )
    return _unknown(0, width)


def _unknown(start: int, end: int) -> list[str]:
    """Names that pair with no column of the full table."""
    return [f"column {position + 1}" for position in range(start, end)]


def find_repeats(names: Sequence[str]) -> dict[int, int]:
    """For each column with the name of an earlier one, that one's position."""
    first: dict[str, int] = {}
    for position, name in enumerate(names):
        first.setdefault(name, position)
    return {position: first[name] for position, name in enumerate(names) if first[name] < position}


def check_repeats(chunks: Iterable[Cells], names: Sequence[str], source: object) -> Iterator[Cells]:
    """Pass the chunks on, and at their end refuse all columns of one name that differed."""
    repeats = find_repeats(names)
    differing: set[int] = set()
    for cells in chunks:
        for position, original in repeats.items():
            if not _same(cells[position], cells[original]):
                differing.add(original)
        yield cells
    if differing:
        repeated = [names[position] for position in sorted(differing)]
        counts = [f'{names.count(name)} columns named "{name}"' for name in repeated]
        raise DripError(
            f"{source} has {listing(counts)}, with different cells. Rename them, or remove all "
            "but one. If that row is not the header, give --header-row or --no-header."
        )


def _same(first: pa.Array, second: pa.Array) -> bool:
    return first.equals(second) or clean_texts(first).equals(clean_texts(second))
