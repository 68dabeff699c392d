"""A table file of any format, as named columns of cells."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import (
    BLANKS,
    Cells,
    any_true,
    cleaned,
    decoded,
    encoded,
    quoted,
)
from drip_tf.data.notation.column import TEXT_TYPES, FileColumn, Nested, Typed, stored_kind
from drip_tf.data.notation.inference import Inference
from drip_tf.data.notation.options import Expected, Hint, ReadOptions
from drip_tf.data.notation.survey import Survey
from drip_tf.data.notation.words import Words
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, as_path
from drip_tf.io.tables.dialect import Dialect, JsonStyle, ParquetStyle, SheetStyle, TextStyle
from drip_tf.io.tables.footer import Footer
from drip_tf.io.tables.formats.opening import open_table
from drip_tf.io.tables.layout import check_repeats, find_repeats, numbered
from drip_tf.limits import FEWEST_PEOPLE, MAX_CELL_LENGTH
from drip_tf.names import fold

_BYTE_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


class NoRowsError(DripError):
    """A fault in a file by itself, though not in one part of a data set."""


class Source:
    """`constants` are further columns of one value each, such as a partition's folder names."""

    def __init__(
        self,
        path: PathLike,
        options: ReadOptions,
        expected: Expected,
        constants: Mapping[str, str] | None = None,
    ) -> None:
        self.path = as_path(path)
        self._options = options
        self._file = open_table(self.path, options, expected)
        self._style = self._file.style
        self._layout = self._file.layout
        header = list(self._layout.header)
        if not self._layout.headed:
            header = numbered(len(header), expected, self.path)
        constants = constants or {}
        self._constants = {name: text for name, text in constants.items() if name not in header}
        self._headers = [*header, *self._constants]
        titles = cleaned(self._headers)
        self.names = [name or f"Unnamed: {position}" for position, name in enumerate(titles)]
        # These are spacers if they have no cells, as after a separator that ends each row.
        self._untitled = {position for position, title in enumerate(titles) if not title}
        if not self._layout.headed and header[-1] not in expected.hints:
            self._untitled.add(len(header) - 1)
        self._repeats = find_repeats(self.names)
        self._hints = _hints_for(self.names, expected, options)
        self._stored = self._stored_notations()
        self._footer = Footer([hint.categories for hint in self._hints], self.path)

    def chunks(self) -> Iterator[Cells]:
        """Without blank rows and a footer. In Parquet and JSON Lines a row of nulls is a row."""
        return check_repeats(self._records(), self.names, self.path)

    def survey(self, chunks: Iterable[tuple[Cells, np.ndarray]]) -> Dialect:
        """Work out the dialect from chunks, each with its rows' positions."""
        surveys, rows = self._surveys(chunks)
        separator = self._style.separator if isinstance(self._style, TextStyle) else ""
        by_name = {self.names[position]: survey for position, survey in surveys.items()}
        inference = Inference(by_name, self._options, self.path, separator)
        columns = [self._column(at, surveys.get(at), inference) for at in range(len(self.names))]
        below = self._layout.below
        return Dialect(
            style=self._style,
            columns=tuple(columns),
            headed=self._layout.headed,
            title_rows=len(self._layout.above),
            headings=below if self._layout.from_tool else ((),) * len(below),
            decimal=inference.decimal,
            few_rows=rows < FEWEST_PEOPLE,
            notes=(*self._notes(), *inference.notes),
        )

    def compact(self, cells: Cells) -> Cells:
        """The same cells in less memory, and ready for both the survey and the frame."""
        return cells if isinstance(self._style, ParquetStyle) else list(map(encoded, cells))

    def frame(
        self, cells: Cells, dialect: Dialect, *, start: int = 0, categorical: bool = False
    ) -> pd.DataFrame:
        """With `categorical`, columns whose categories a model knows have the type `category`."""
        columns = {}
        for column, array, hint in zip(dialect.columns, cells, self._hints, strict=True):
            if column.name is not None:
                known = hint.binding and bool(hint.categories)
                columns[column.name] = column.read(array, categorical=categorical and known)
        index = pd.RangeIndex(start, start + len(cells[0]))
        return pd.DataFrame(columns, copy=False).set_axis(index)

    def _chunks(self) -> Iterator[Cells]:
        """With any footer."""
        count = 0
        for cells in self._file.chunks():
            for name, column in zip(self.names, cells, strict=False):
                self._check_length(name, column, count)
            if isinstance(self._style, ParquetStyle):
                cells = list(map(decoded, cells))
            elif not isinstance(self._style, JsonStyle):
                cells = _without_blank_rows(cells)
            rows = len(cells[0])
            count += rows
            if rows:
                yield cells

    def _records(self) -> Iterator[Cells]:
        for cells in self._footer.cut_off(self._chunks):
            yield cells + [pa.repeat(text, len(cells[0])) for text in self._constants.values()]

    def _surveys(self, chunks: Iterable[tuple[Cells, np.ndarray]]) -> tuple[dict[int, Survey], int]:
        """The survey of each column that is read by way of text, and the number of rows."""
        pointed = self._stored_numbers()
        surveys = {}
        for position, hint in enumerate(self._hints):
            if position not in self._stored and position not in self._repeats:
                decimal = "." if position in pointed else self._options.decimal
                surveys[position] = Survey(hint, replace(self._options, decimal=decimal))
        count = 0
        for cells, rows in chunks:
            count += len(rows)
            for position, survey in surveys.items():
                survey.add(cells[position], rows)
        if not count:
            raise NoRowsError(
                f"{self.path} has a header but no rows of data. Export the table again, or give "
                "--no-header if its one line is a record."
            )
        return surveys, count

    def _stored_numbers(self) -> frozenset[int]:
        """The columns whose decimal mark is the format's own point."""
        if isinstance(self._style, SheetStyle):
            return self._style.fractional
        return self._style.bare if isinstance(self._style, JsonStyle) else frozenset()

    def _column(self, position: int, survey: Survey | None, inference: Inference) -> FileColumn:
        name = self.names[position]
        header = self._headers[position]
        if position in self._repeats:
            original = self._repeats[position]
            return FileColumn(name=None, header=header, notation=Words(), repeats=original)
        if survey is None:
            gaps = frozenset(self._options.missing)
            return FileColumn(name=name, header=header, notation=self._stored[position], gaps=gaps)
        if position in self._untitled and not survey.filled:
            return FileColumn(name=None, header="", notation=Words())
        return replace(inference.column(name, header), levels=self._levels(position))

    def _levels(self, position: int) -> tuple[str, ...]:
        """The categories that a release lists for an ordered type: the model's, if there is one.

        The file gives only their order, and only if it lists them all, since some programs list
        just the values that occur.
        """
        if not isinstance(self._style, ParquetStyle) or position not in self._style.levels:
            return ()
        stored = self._style.levels[position]
        hint = self._hints[position]
        if hint.kind is None:
            return stored
        places = {fold(level): place for place, level in enumerate(stored)}
        if any(fold(category) not in places for category in hint.categories):
            return hint.categories
        return tuple(sorted(hint.categories, key=lambda category: places[fold(category)]))

    def _stored_notations(self) -> dict[int, Typed | Nested]:
        """Of each column that is read as it is stored, and not by way of text."""
        notations: dict[int, Typed | Nested] = {}
        if isinstance(self._style, JsonStyle):
            notations = {at: Nested() for at in self._style.lists if self._hints[at].intact}
        elif isinstance(self._style, ParquetStyle):
            for position, stored in enumerate(self._style.types):
                notation = _stored_notation(stored, self._hints[position])
                # A number too large for an integer is a long code, and so text.
                if notation is not None and position not in self._style.oversized:
                    notations[position] = notation
        return notations

    def _notes(self) -> Iterator[str]:
        if getattr(self._style, "encoding", None) == "cp1252" and not self._options.encoding:
            yield f"{self.path} is read as Windows-1252. If it has another encoding: --encoding."
        for row in self._layout.below:
            text = quoted(" ".join(filter(None, row)))
            yield f"The row {text} of {self.path} is read as part of the header, not as data."
        if self._footer.rows:
            rows = "row" if self._footer.rows == 1 else f"{self._footer.rows} rows"
            yield (
                f"Left out the last {rows} of {self.path}, a footer with totals or notes. "
                "If a record is among them, move it further up."
            )

    def _check_length(self, name: str, cells: pa.Array, rows_before: int) -> None:
        row = _first_overlong(cells)
        if row is not None:
            raise DripError(
                f'column "{name}" of {self.path} has a cell of more than {MAX_CELL_LENGTH:,} '
                f"characters or bytes, which is the limit, in data row {rows_before + row + 1:,}. "
                "Shorten it, or remove the column."
            )


def _first_overlong(cells: pa.Array) -> int | None:
    if cells.nbytes <= MAX_CELL_LENGTH:
        return None
    overlong = np.flatnonzero(_lengths(cells) > MAX_CELL_LENGTH)
    return int(overlong[0]) if len(overlong) else None


def _lengths(cells: pa.Array) -> np.ndarray:
    """Of each cell, its characters or bytes. A list or a record has those of all its parts."""
    stored = cells.type
    if isinstance(cells, pa.ExtensionArray):
        return _lengths(cells.storage)
    if isinstance(cells, pa.DictionaryArray):
        lengths = pa.array(_lengths(cells.dictionary)).take(cells.indices)
    elif isinstance(cells, pa.StructArray):
        return sum(map(_lengths, cells.flatten()), np.zeros(len(cells)))
    elif isinstance(cells, pa.MapArray):
        return _lengths(cells.cast(pa.list_(pa.struct([stored.key_field, stored.item_field]))))
    elif pa.types.is_nested(stored):
        parents = pc.list_parent_indices(cells).to_numpy()
        return np.bincount(parents, _lengths(pc.list_flatten(cells)), len(cells))
    elif stored in (*TEXT_TYPES, pa.string_view()):
        lengths = pc.utf8_length(cells.cast(pa.large_string()))
    elif stored in _BYTE_TYPES or pa.types.is_fixed_size_binary(stored):
        lengths = pc.binary_length(cells.cast(pa.large_binary()))
    else:
        return np.ones(len(cells))
    return lengths.fill_null(0).to_numpy()


def _hints_for(names: list[str], expected: Expected, options: ReadOptions) -> list[Hint]:
    hints = {**expected.hints, **dict.fromkeys(options.text, Hint("text"))}
    folded = {fold(name): hint for name, hint in hints.items()}
    return [hints.get(name) or folded.get(fold(name), expected.others) for name in names]


def _stored_notation(stored: pa.DataType, hint: Hint) -> Typed | Nested | None:
    """None for text, and where a model expects another kind of value than the file stores."""
    if hint.intact and pa.types.is_nested(getattr(stored, "storage_type", stored)):
        return Nested()
    kind = stored_kind(stored)
    if kind is None:
        return None
    if {kind, hint.kind} == {"whole", "number"}:
        return Typed("number")
    return Typed(kind) if hint.kind in (None, kind) or not hint.binding else None


def _without_blank_rows(cells: Cells) -> Cells:
    blank = True
    for column in cells:
        blank = pc.and_(blank, pc.equal(pc.utf8_trim(column, BLANKS), ""))
        if not any_true(blank):
            return cells
    return [column.filter(pc.invert(blank)) for column in cells]
