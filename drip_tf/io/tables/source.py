"""A table file of any format, as named columns of cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.tables.dialect import Column, Dialect, ParquetStyle, SheetStyle, TextStyle, Typed
from drip_tf.io.tables.formats.delimited import DelimitedFile
from drip_tf.io.tables.formats.parquet import TEXT_TYPES, ParquetFile, stored_kind
from drip_tf.io.tables.inference.columns import Inference
from drip_tf.io.tables.inference.survey import Survey
from drip_tf.io.tables.inference.titles import revealing
from drip_tf.io.tables.notation.cells import BLANKS, clean, decoded, encoded, quoted, strings
from drip_tf.io.tables.notation.words import Words
from drip_tf.io.tables.options import Expected, Hint, ReadOptions
from drip_tf.limits import MAX_CELL_LENGTH
from drip_tf.names import fold

if TYPE_CHECKING:
    from drip_tf.io.tables.formats.workbook import WorkbookFile

Cells = list[pa.Array]


class NoRowsError(DripError):
    """A fault in a file by itself, though not in one part of a data set."""


class Source:
    """`constants` are further columns with one value each, as a partitioned data set has them in its folder names."""

    def __init__(
        self,
        path: PathLike,
        options: ReadOptions,
        expected: Expected,
        constants: Mapping[str, str] | None = None,
    ) -> None:
        self.path, self._options = Path(path), options
        self._file = _open(self.path, options, list(expected.hints))
        self._constants = {
            name: text
            for name, text in (constants or {}).items()
            if name not in self._file.layout.header
        }
        self._headers = [*self._file.layout.header, *self._constants]
        self._titled = clean(strings(self._headers)).to_pylist()
        self.names = [name or f"Unnamed: {position}" for position, name in enumerate(self._titled)]
        name, count = Counter(self.names).most_common(1)[0]
        if count > 1:
            raise DripError(
                f'{path} has {count} columns named "{name}". Rename them. If that row is not the header, add a header '
                "or give --header-row."
            )
        hints = {**expected.hints, **dict.fromkeys(options.text, Hint("text"))}
        folded = {fold(name): hint for name, hint in hints.items()}
        self._hints = [
            hints.get(name) or folded.get(fold(name), expected.others) for name in self.names
        ]
        self._typed = self._stored_types()

    def chunks(self) -> Iterator[Cells]:
        """Without blank rows. In Parquet a row of nulls is a row."""
        for cells in self._file.chunks():
            for name, column in zip(self.names, cells, strict=False):
                self._check_length(
                    name, column.dictionary if pa.types.is_dictionary(column.type) else column
                )
            cells = (
                list(map(decoded, cells))
                if isinstance(self._file, ParquetFile)
                else _without_blank_rows(cells)
            )
            if len(cells[0]):
                yield cells + [pa.repeat(text, len(cells[0])) for text in self._constants.values()]

    def survey(self, chunks: Iterable[tuple[Cells, np.ndarray]]) -> Dialect:
        """Work out the dialect from chunks, each with its rows' positions."""
        style = self._file.style
        stored = style.fractional if isinstance(style, SheetStyle) else frozenset()
        surveys = {
            position: Survey(
                hint, replace(self._options, decimal=".") if position in stored else self._options
            )
            for position, hint in enumerate(self._hints)
            if position not in self._typed
        }
        empty = True
        for cells, rows in chunks:
            empty = False
            for position, survey in surveys.items():
                survey.add(cells[position], rows)
        if empty:
            raise NoRowsError(
                f"{self.path} has a header but no rows of data. Export the table again."
            )
        style, layout = self._file.style, self._file.layout
        separator = style.separator if isinstance(style, TextStyle) else ""
        inference = Inference(
            {self.names[p]: survey for p, survey in surveys.items()},
            self._options,
            self.path,
            separator,
        )
        columns = []
        for position, (name, header) in enumerate(zip(self.names, self._headers, strict=True)):
            if position in self._typed:
                columns.append(
                    Column(
                        name=name,
                        header=header,
                        notation=self._typed[position],
                        gaps=frozenset(self._options.missing),
                    )
                )
            elif self._titled[position] or surveys[position].filled:
                columns.append(inference.column(name, header))
            else:
                columns.append(Column(name=None, header="", notation=Words()))
        around = [cell for row in (*layout.above, *layout.below) for cell in row]
        words = (
            cell
            for p, survey in surveys.items()
            if columns[p].notation.kind == "text"
            for cell in survey.spellings
        )
        below = (quoted(" ".join(filter(None, row))) for row in layout.below)
        units = (
            f"The row {row} of {self.path} is read as part of the header, not as data."
            for row in below
        )
        return Dialect(
            style=style,
            columns=tuple(columns),
            above=layout.above,
            below=layout.below,
            decimal=inference.decimal or ".",
            marker=inference.marker,
            notes=(*units, *inference.notes),
            revealing=revealing(
                [*around, style.title] if isinstance(style, SheetStyle) else around, words
            ),
        )

    def compact(self, cells: Cells) -> Cells:
        """The same cells in less memory, and ready for both the survey and the frame."""
        return (
            cells if isinstance(self._file, ParquetFile) else [encoded(column) for column in cells]
        )

    def frame(
        self, cells: Cells, dialect: Dialect, *, start: int = 0, categorical: bool = False
    ) -> pd.DataFrame:
        """With `categorical`, the columns whose categories a model knows have the type `category`."""
        columns = {
            column.name: column.read(
                array, categorical=categorical and hint.binding and bool(hint.categories)
            )
            for column, array, hint in zip(dialect.columns, cells, self._hints, strict=True)
            if column.name is not None
        }
        return pd.DataFrame(columns, copy=False).set_axis(
            pd.RangeIndex(start, start + len(cells[0]))
        )

    def _stored_types(self) -> dict[int, Typed]:
        """Where a model expects another kind of value than Parquet stores, the values are read by way of text."""
        style, typed = self._file.style, {}
        for position, stored in enumerate(style.types if isinstance(style, ParquetStyle) else ()):
            kind, hint = stored_kind(stored), self._hints[position]
            if (
                kind is None or stored == pa.uint64()
            ):  # which may be too large for a number, like a long code
                continue
            if {kind, hint.kind} == {"whole", "number"}:
                typed[position] = Typed("number")
            elif hint.kind in (None, kind) or not hint.binding:
                typed[position] = Typed(kind)
        return typed

    def _check_length(self, name: str, cells: pa.Array) -> None:
        if cells.nbytes > MAX_CELL_LENGTH and cells.type in TEXT_TYPES:
            lengths = pc.binary_length(cells)
            if (pc.max(lengths).as_py() or 0) > MAX_CELL_LENGTH and pc.max(
                pc.utf8_length(cells)
            ).as_py() > MAX_CELL_LENGTH:
                raise DripError(
                    f'column "{name}" of {self.path} has a cell of more than {MAX_CELL_LENGTH:,} characters, which is '
                    "the limit. Shorten it, or remove the column."
                )


def _open(
    path: Path, options: ReadOptions, names: list[str]
) -> "DelimitedFile | ParquetFile | WorkbookFile":
    """By content, since names lie: many a `.xls` file is tab-separated text."""
    if path.exists() and not path.is_file():
        raise DripError(f"{path} is a folder or a pipe. Give a CSV, TSV, Parquet or xlsx file.")
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise DripError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    if start.startswith(b"PAR1") and not start.isalnum() and start[4:5] not in b",;|\t":
        return ParquetFile(path)
    if start.startswith(b"PK\x03\x04"):
        from drip_tf.io.tables.formats.workbook import WorkbookFile

        return WorkbookFile(path, options, names)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise DripError(
            f"{path} is an old xls workbook, or has a password. Save it as xlsx or CSV, without one."
        )
    return DelimitedFile(path, options, names)


def _without_blank_rows(cells: Cells) -> Cells:
    blank = None
    for column in cells:
        empty = pc.equal(pc.utf8_trim(column, BLANKS), "")
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return cells
    return [column.filter(pc.invert(blank)) for column in cells]
