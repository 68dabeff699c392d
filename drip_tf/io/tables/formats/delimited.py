"""Reading delimited text as a stream. Arrow parses regular blocks, and Python's `csv` the rest."""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from drip_tf.data.notation.cells import Cells, any_match, strings
from drip_tf.data.notation.options import ReadOptions
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import TextStyle
from drip_tf.io.tables.footer import FOOTER_ROWS, is_note
from drip_tf.io.tables.formats.decoding import TextFile
from drip_tf.io.tables.formats.sniffing import (
    ParsedRow,
    find_separator,
    first_records,
    is_padded,
    squeeze,
    style_of,
)
from drip_tf.io.tables.header import HEAD_ROWS, Row, filled, usual_width
from drip_tf.io.tables.layout import HeaderLayout, check_width, find_layout
from drip_tf.limits import MAX_CELL_LENGTH

BLOCK_BYTES = 4 * 2**20
# Each column of a block costs a few calls, so a wide table is read in larger blocks.
_COLUMNS_PER_BLOCK = 256
_MOST_BLOCKS_JOINED = 8
_HEAD_BYTES = 2**20
_MOST_HEAD_BLOCKS = 4
_HEAD_LINES = 5 * HEAD_ROWS  # a row may take several
_STYLE_ROWS = 30
_FENCE = re.compile(r"\s*```\w*\s*")  # left around a table that was copied from Markdown


class DelimitedFile:
    def __init__(self, text: TextFile, options: ReadOptions, names: Collection[str]) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
        self.path = text.path
        self._text = text
        lines = self._head()
        announced = re.fullmatch(r'"?sep=(.)"?\s*', lines[0])
        skipped = 1 if announced or _FENCE.fullmatch(lines[0]) else 0
        lines = lines[skipped:]
        separator = options.separator or (announced and announced[1])
        separator = separator or find_separator(lines, names)
        self._padded = separator == " " and is_padded(lines)
        if self._padded:
            lines = list(map(squeeze, lines))
        records = self._first_records(lines, separator, skipped)
        rows = [record.cells for record in records]
        layout = find_layout(rows, self.path, options, names, skipped)
        row_names = separator in " \t" and _has_row_names(layout, rows[layout.start :])
        if row_names:
            layout = replace(layout, header=("", *layout.header))
        self.layout = self._measure(layout, rows[layout.start :])
        self._lines_before = skipped + (records[layout.start - 1].end if layout.start else 0)
        self.style = replace(
            _style(lines, records, layout, separator),
            encoding=text.encoding,
            bom=text.bom,
            announced=bool(announced),
            row_names=row_names,
        )

    def chunks(self) -> Iterator[Cells]:
        joined = min(1 + self._width // _COLUMNS_PER_BLOCK, _MOST_BLOCKS_JOINED)
        blocks = self._text.blocks(BLOCK_BYTES * joined)
        if self._padded:
            blocks = map(squeeze, blocks)
        line = 0
        for block in blocks:
            while line < self._lines_before and block:
                block = re.sub(r"\A[^\r\n]*(?:\r\n?|\n)?", "", block, count=1)
                line += 1
            while block:
                columns = self._parse_regular(block)
                if columns is None:
                    columns, lines, block = self._parse_carefully(block, blocks, line)
                else:
                    lines = block.count("\n") or block.count("\r")
                    block = ""
                line += lines
                yield columns

    def _head(self) -> list[str]:
        """The first lines. An empty file has one."""
        lines: list[str] = []
        for block in itertools.islice(self._text.blocks(_HEAD_BYTES), _MOST_HEAD_BLOCKS):
            lines += itertools.islice(_lines(block), _HEAD_LINES)
            if len(lines) >= HEAD_ROWS:
                break
        return lines or [""]

    def _first_records(self, lines: Sequence[str], separator: str, skipped: int) -> list[ParsedRow]:
        records: list[ParsedRow] = []
        try:
            for record in first_records(lines, separator):
                records.append(record)
        except csv.Error as error:
            lines_read = records[-1].end if records else 0
            raise self._malformed(error, skipped + lines_read + 1) from error
        return records

    def _measure(self, layout: HeaderLayout, body: Sequence[Row]) -> HeaderLayout:
        """Rows may end with a separator that the header lacks, or the reverse."""
        if layout.headed:
            self._needed = filled(layout.header)[-1] + 1  # cells that every row must have
        else:
            self._needed = len(layout.header)
        self._width = max(self._needed, usual_width(body))
        self._usable = min(len(layout.header), self._width)  # cells that a row may fill
        check_width(self._width, self.path)
        padding = ("",) * (self._width - self._usable)
        return replace(layout, header=layout.header[: self._usable] + padding)

    def _parse_regular(self, block: str) -> Cells | None:
        """None unless each line is one row of the usual width."""
        has_quotes = '"' in block
        if (has_quotes and self.style.spaced) or "```" in block or block.startswith("\ufeff"):
            return None
        data = block.encode()
        names = [str(position) for position in range(self._width)]
        types = dict.fromkeys(names, pa.string())
        size = len(data) + 1
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=size),
                pyarrow.csv.ParseOptions(delimiter=self.style.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        # Arrow lets a quote that is never closed swallow the rows after it.
        if has_quotes and any(map(_has_line_end, columns)):
            return None
        if any(any_match(column, r"\S") for column in columns[self._usable :]):
            return None
        if self.style.spaced:
            return [pc.ascii_ltrim(column, " ") for column in columns]
        return columns

    def _parse_carefully(
        self, block: str, blocks: Iterator[str], lines_before: int
    ) -> tuple[Cells, int, str]:
        """The cells, the count of lines read, and the rest of any block that a row ran into."""
        waiting = deque(_lines(block))
        total = len(waiting)

        def lines() -> Iterator[str]:
            while waiting:
                yield waiting.popleft()
                if not waiting:
                    waiting.extend(_lines(next(blocks, "")))

        reader = csv.reader(
            lines(), delimiter=self.style.separator, skipinitialspace=self.style.spaced, strict=True
        )
        rows = []
        while reader.line_num < total:
            line = lines_before + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                raise self._malformed(error, line) from error
            if len(row) == self._width == self._usable > 1:
                rows.append(row)
            elif len(row) < self._needed and _ends_in_notes(row, waiting, blocks):
                rows.append([" ".join(row)] + [""] * (self._width - 1))
            elif filled(row) and not _FENCE.fullmatch("".join(row)):
                rows.append(self._fitted(row, line))
        columns = [strings(cells) for cells in zip(*rows, strict=True)]
        return columns or [strings([])] * self._width, reader.line_num, "".join(waiting)

    def _fitted(self, row: list[str], line: int) -> list[str]:
        """The row at the table's width, if only blank cells make the difference."""
        if len(row) < self._needed:
            cause = "it is cut short, or a note"
        elif filled(row)[-1] >= self._usable:
            cause = "a cell with a separator lacks quotes"
        else:
            return (row + [""] * self._width)[: self._width]
        others = "the header has" if self.layout.headed else "the others have"
        raise DripError(
            f"line {line:,} of {self.path} has {len(row)} cells, but {others} {self._needed}. "
            f"Perhaps {cause}: mend or remove the line. If the header is the wrong row, give "
            "--header-row or --separator."
        )

    def _malformed(self, error: csv.Error, line: int) -> DripError:
        if "limit" in str(error):
            return DripError(
                f"{self.path} has a cell of more than {MAX_CELL_LENGTH:,} characters, which is the "
                f"limit, from line {line:,} on. Shorten it, or close the quote that it opens."
            )
        return DripError(
            f"line {line:,} of {self.path} opens a quote that is not closed at the cell's end. "
            "Close it, and double any quote inside the cell."
        )


def _lines(block: str) -> Iterator[str]:
    """With their ends. `str.splitlines` would also split at characters that end no row."""
    return io.StringIO(block, newline="")


def _ends_in_notes(row: list[str], waiting: deque[str], blocks: Iterator[str]) -> bool:
    """Whether only a footer's notes are left, which need no separators."""
    if not is_note(" ".join(row)):
        return False
    waiting.extend(_lines(next(blocks, "")))
    later = [line for line in waiting if line.strip()]
    return len(later) < FOOTER_ROWS and all(map(is_note, later))


def _has_line_end(column: pa.Array) -> bool:
    data = bytes(column.buffers()[2] or b"")
    return b"\n" in data or b"\r" in data


def _has_row_names(layout: HeaderLayout, body: Sequence[Row]) -> bool:
    """Whether each row opens with its own name, over which the header has no cell, as R writes."""
    body = [row for row in body if filled(row)]
    one_more = all(len(row) == len(layout.header) + 1 for row in body)
    if not layout.headed or not body or not one_more:
        return False
    distinct = len({row[0] for row in body}) == len(body)
    return distinct and any(row[-1].strip() for row in body)


def _style(
    lines: Sequence[str], records: Sequence[ParsedRow], layout: HeaderLayout, separator: str
) -> TextStyle:
    ends = [0, *(record.end for record in records)]
    texts = ["".join(lines[start:end]) for start, end in itertools.pairwise(ends)]
    header = texts[len(layout.above)] if layout.headed else ""
    body = [at for at in range(layout.start, len(records)) if filled(records[at].cells)]
    style = style_of(header, [texts[at] for at in body[:_STYLE_ROWS]], separator)
    last_heading = texts[max(layout.start - 1, 0)]
    return replace(style, line_end=last_heading.removeprefix(last_heading.rstrip("\r\n")))
