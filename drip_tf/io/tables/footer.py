"""Telling the totals and notes at a table's end from its records.

A word alone proves nothing, since `Total` and `Average` are fair names for a category. A footer
also has to be out of place among the rows above it, or to hold their sums.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import Cells, any_match, clean_texts
from drip_tf.data.notation.numbers import Numbers
from drip_tf.errors import DripError
from drip_tf.io.tables.header import HEAD_ROWS, is_figure, is_gap, mostly_figures
from drip_tf.names import fold

FOOTER_ROWS = 10
_FEWEST_ADDENDS = 5  # for a sum to show a footer that has no known label
_ROUNDING = 1e-3  # by which a total may miss the sum of rounded cells
_SUMS = (
    r"(?:sub)?tota(?:le?|ls|al|ux)|sum|summe|gesamt\w*|insgesamt|somme|suma|soma|итого|合計|合计"
)
_STATISTICS = r"mean|average|avg|median|minimum|maximum|count|overall|mittelwert"
_NOTES = r"sources?|notes?|quelle|generated|exported|printed|end of|page \d|copyright|confidential"
_NOTE = (
    rf"\W*(?:{_NOTES})\b.+",
    r"[*©†#] ?\w+ .*",  # a footnote
    r"\(?\d+ (?:rows?|records?)\b.*",  # as a database ends a listing
)
_LABELS = (
    rf".*\b(?:{_SUMS})\b.*",
    rf"\W*(?:{_STATISTICS}|{_NOTES})\b.*",
    r"(?:min|max|all|std|sd)\W*",  # alone, since Max and Min are names too
)
_LABEL = re.compile("|".join([*_LABELS, *_NOTE]))

Read = Callable[[], Iterator[Cells]]


class Footer:
    """The footer of one file. `categories` are, for each column, those that a model knows."""

    def __init__(self, categories: Sequence[Sequence[str]], source: object) -> None:
        self.rows: int | None = None  # known once the file's end has been reached
        self._categories = categories
        self._source = source

    def cut_off(self, read: Read) -> Iterator[Cells]:
        """The chunks that `read` gives, without the footer. To check a sum, it reads once more."""
        waiting: deque[Cells] = deque()
        held = count = 0
        for cells in read():
            waiting.append(cells)
            held += len(cells[0])
            count += len(cells[0])
            while held - len(waiting[0][0]) > HEAD_ROWS:
                held -= len(waiting[0][0])
                yield waiting.popleft()
        if waiting and self.rows is None:
            joined = [pa.concat_arrays(parts) for parts in zip(*waiting, strict=True)]
            self.rows = self._count_rows(_End(joined, count, read))
        records = held - (self.rows or 0)
        for cells in waiting:
            if records > 0:
                yield [column[:records] for column in cells]
            records -= len(cells[0])

    def _count_rows(self, end: "_End") -> int:
        """Every row of a footer has a label, but for the first, which may just hold sums."""
        most = min(FOOTER_ROWS, end.held - 1)
        labelled = 0
        while labelled < most and self._label(end.row(labelled + 1)) is not None:
            labelled += 1
        if labelled < most and self._holds_sums(end, labelled + 1):
            return labelled + 1
        for rows in range(labelled, 0, -1):
            if self._opens_footer(end, rows):
                return rows
        return 0

    def _label(self, row: list[str]) -> int | None:
        """The column of a known label, in a row that has only figures besides."""
        worded = _worded(row)
        if not worded or not all(_LABEL.fullmatch(fold(row[column])) for column in worded):
            return None
        column = worded[0]
        return None if fold(row[column]) in map(fold, self._categories[column]) else column

    def _opens_footer(self, end: "_End", rows: int) -> bool:
        """Whether a row with a label, `rows` from the end, is no record."""
        row = end.row(rows)
        column = self._label(row)
        assert column is not None
        above = end.above(rows)
        if fold(row[column]) in map(fold, above[column]):
            return False
        subtotals = r"(?i)total\b" if "grand" in fold(row[column]) else r"(?i)\bsub.?total\b"
        if any_match(end.texts(column, rows), subtotals):
            raise DripError(
                f"{self._source} ends with a total, and has subtotals among its records. "
                "Remove them, since they are no people."
            )
        if mostly_figures([text for text in above[column] if not is_gap(text)]):
            return True
        for text, cells in zip(row, above, strict=True):
            if is_gap(text) and not any(map(is_gap, cells)):
                return True
        figures = [at for at, text in enumerate(row) if is_figure(text)]
        if any(end.is_sum(at, rows, fewest=1) for at in figures):
            return True
        return bool(figures) and all(end.is_mean(at, rows) for at in figures)

    def _holds_sums(self, end: "_End", rows: int) -> bool:
        """Whether a row has only the sums of its columns, and perhaps one word of its own."""
        row = end.row(rows)
        worded = _worded(row)
        if len(worded) > 1 or any(row[at] in end.above(rows)[at] for at in worded):
            return False
        figures = [at for at, text in enumerate(row) if is_figure(text)]
        # Most rows fail the first test, which needs no second reading of the file.
        if not figures or not all(end.is_largest(at, rows) for at in figures):
            return False
        return all(end.is_sum(at, rows, fewest=_FEWEST_ADDENDS) for at in figures)


class _End:
    """The last rows of a table that has `count`. A row is given by its place from the end."""

    def __init__(self, cells: Cells, count: int, read: Read) -> None:
        self.held = len(cells[0])
        self._cells = cells
        self._count = count
        self._read = read

    def row(self, place: int) -> list[str]:
        at = self.held - place
        return [clean_texts(column.slice(at, 1))[0].as_py() for column in self._cells]

    def above(self, place: int) -> list[list[str]]:
        """The cells of each column in the rows just above this one."""
        end = self.held - place
        start = max(end - HEAD_ROWS, 0)
        return [clean_texts(column[start:end]).to_pylist() for column in self._cells]

    def texts(self, column: int, place: int) -> pa.Array:
        """All of a column's cells that are held, down to the row above this one."""
        return clean_texts(self._cells[column][: self.held - place])

    def is_largest(self, column: int, place: int) -> bool:
        for notation, figure in self._readings(column, place):
            if abs(figure) >= np.abs(_numbers(self.texts(column, place), notation)).max(initial=0):
                return True
        return False

    def is_sum(self, column: int, place: int, *, fewest: int) -> bool:
        """Whether a cell is the sum of those above it, of which at least `fewest` are not zero."""
        for notation, figure in self._readings(column, place):
            total, _, addends = self._add_up(column, place, notation)
            if addends >= fewest and np.isclose(figure, total, rtol=_ROUNDING):
                return True
        return False

    def is_mean(self, column: int, place: int) -> bool:
        for notation, figure in self._readings(column, place):
            total, count, _ = self._add_up(column, place, notation)
            if count > 1 and np.isclose(figure, total / count, rtol=_ROUNDING, atol=0.005):
                return True
        return False

    def _readings(self, column: int, place: int) -> Iterator[tuple[Numbers, float]]:
        """A cell's value by each decimal mark that fits it."""
        text = clean_texts(self._cells[column].slice(self.held - place, 1))
        for notation in Numbers.proposals(text.to_pylist(), ".,"):
            for figure in _numbers(text, notation):
                yield notation, figure

    def _add_up(self, column: int, place: int, notation: Numbers) -> tuple[float, int, int]:
        """Of the numbers above a row: their sum, their count, and how many are not zero."""
        left = self._count - place
        total = 0.0
        count = addends = 0
        for cells in [self._cells] if self.held == self._count else self._read():
            numbers = _numbers(clean_texts(cells[column][:left]), notation)
            left = max(left - len(cells[column]), 0)
            total += numbers.sum()
            count += len(numbers)
            addends += int(np.count_nonzero(numbers))
        return total, count, addends


def is_note(line: str) -> bool:
    """Whether a line reads as a note under a table, such as `Source: the ledger` or `(12 rows)`."""
    return any(re.fullmatch(pattern, fold(line)) for pattern in _NOTE)


def _worded(row: list[str]) -> list[int]:
    return [at for at, text in enumerate(row) if not is_gap(text) and not is_figure(text)]


def _numbers(texts: pa.Array, notation: Numbers) -> np.ndarray:
    numbers = notation.parse(pc.if_else(pc.equal(texts, ""), None, texts)).drop_null().to_numpy()
    return numbers[np.isfinite(numbers)]
