"""How delimited text is separated, quoted and spaced, as its first lines show."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from drip_tf.data.notation.cells import DOUBTFUL_GAPS, GAPS
from drip_tf.io.tables.dialect import TextStyle
from drip_tf.io.tables.header import (
    HEAD_ROWS,
    figure_columns,
    filled,
    is_figure,
    known_names,
)

_MARKS = "\t;|,"  # on a tie the earlier wins: commas are common inside cells, tabs are not
_ALIGNED_SHARE = 0.8  # of the rows; the others may be titles


class ParsedRow(NamedTuple):
    cells: list[str]
    end: int  # the number of lines up to its end


class _Score(NamedTuple):
    run: int = 0  # the most rows on end that have about the usual width
    rows: int = 0  # that have just that width
    width: int = 0


def first_records(lines: Sequence[str], separator: str) -> Iterator[ParsedRow]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    return (ParsedRow(row, reader.line_num) for row in itertools.islice(reader, HEAD_ROWS))


def find_separator(lines: Sequence[str], names: Collection[str]) -> str:
    """The mark that gives the longest run of rows of one width, or a space if no mark does well.

    Decimal commas lose, as the header has none. `csv.Sniffer` is misled by them, and by titles.
    """
    scores = {mark: _score(_rows(lines, mark)) for mark in _MARKS}
    best = max(_MARKS, key=scores.__getitem__)
    score = scores[best]
    squeezed = [squeeze(line) for line in lines]
    rows = _rows(squeezed, " ")
    by_spaces = _score(rows)
    # Columns that are aligned with spaces may have a tab among them.
    padded = best == "\t" and "  " in lines[-1] and by_spaces.rows >= score.rows
    wins = by_spaces.rows > 2 * score.run or (padded and by_spaces.width > 2 * score.width)
    one_column = any(known_names([line], names) for line in lines[:HEAD_ROWS] if names)
    if wins and not one_column and _is_aligned(rows, by_spaces):
        return " "
    return best if score.run else ","


def is_padded(lines: Sequence[str]) -> bool:
    """Whether two spaces on end are padding. Some programs write an empty cell so."""
    exact = _score(_rows(lines, " "))
    squeezed = _score(_rows([squeeze(line) for line in lines], " "))
    return squeezed.rows >= exact.rows


def squeeze(text: str) -> str:
    """Lines with one space between their cells and none at their ends. Quoted text is left."""
    parts = text.split('"')
    for outside in range(0, len(parts), 2):
        part = parts[outside].replace("\t", " ")
        while "  " in part:
            part = part.replace("  ", " ")
        for end in "\r\n":
            part = part.replace(" " + end, end).replace(end + " ", end)
        parts[outside] = part
    return '"'.join(parts).lstrip(" ")


def _rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Those before any that cannot be parsed."""
    rows = []
    with suppress(csv.Error):
        for record in first_records(lines, separator):
            if filled(record.cells):
                rows.append(record.cells)
    return rows


def _score(rows: Sequence[Sequence[str]]) -> _Score:
    widths = list(map(len, rows))
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)
    if usual == 1:
        return _Score()
    near = (width > 1 and abs(width - usual) <= 1 for width in widths)
    runs = [len(list(run)) for fits, run in itertools.groupby(near) if fits]
    return _Score(max(runs), counts[usual], usual)


def _is_aligned(rows: Sequence[Sequence[str]], score: _Score) -> bool:
    """Whether spaces part columns here, and not the words of a single column."""
    first = next(position for position, row in enumerate(rows) if len(row) == score.width)
    if score.rows < _ALIGNED_SHARE * (len(rows) - first):
        return False
    figures = figure_columns(rows[first:])
    if first == 1 and len(rows[0]) == 1 and rows[0][0][0].isalpha():
        # The word is a title if a header follows. Else it names a column of dates or full names.
        return any(not is_figure(rows[1][column]) for column in figures if column < score.width)
    return score.width > 2 or first == 0 or bool(figures)


def style_of(header: str, records: Sequence[str], separator: str) -> TextStyle:
    """From the text of the header, which may be empty, and of some rows under it."""
    names = _fields(header, separator)
    rows = [_fields(record, separator) for record in records]
    columns = range(max(map(len, rows), default=0))
    quoted = {column: _is_quoted(_column(rows, column), separator) for column in columns}
    return TextStyle(
        separator=separator,
        spaced=_spaced(rows),
        header_spaced=_spaced([names]),
        quoted={column: shown for column, shown in quoted.items() if shown is not None},
        header_quoted=bool(_is_quoted(names, separator)),
    )


def _fields(record: str, separator: str) -> list[str]:
    """The cells of a row with their quotes and spaces."""
    mark = re.escape(separator)
    in_quotes = r' *"[^"]*(?:""[^"]*)*"'
    return re.findall(rf"{mark}({in_quotes}|[^{mark}]*)", separator + record.rstrip("\r\n"))


def _spaced(rows: Sequence[Sequence[str]]) -> bool:
    after_separators = []
    for row in rows:
        after_separators += [field for field in row[1:] if field]
    return bool(after_separators) and all(field.startswith(" ") for field in after_separators)


def _column(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]


def _is_quoted(fields: Sequence[str], separator: str) -> bool | None:
    """Whether all values are in quotes, even those that need none. None if no cell shows it.

    Gaps show nothing, as R leaves its `NA` bare among quoted words.
    """
    special = re.compile(rf'[,;|"\s{re.escape(separator)}]')
    shown = None
    for field in fields:
        field = field.strip(" ")
        text = field.removeprefix('"').removesuffix('"')
        if text in GAPS or text in DOUBTFUL_GAPS:
            continue
        if not field.startswith('"'):
            return False
        if not special.search(text):
            shown = True
    return shown
