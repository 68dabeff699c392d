"""Reading delimited text as a stream. Arrow parses the regular blocks, and Python's `csv` the others."""

import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import TextStyle
from drip_tf.io.tables.formats.decoding import Decoder
from drip_tf.io.tables.inference.layout import HEAD_ROWS, check_width, filled, find_layout
from drip_tf.io.tables.notation.cells import any_match, strings
from drip_tf.io.tables.options import ReadOptions
from drip_tf.limits import MAX_CELL_LENGTH

BLOCK_BYTES = 4 * 2**20
_HEAD_BYTES = 2**20
_SEPARATORS = ",|;\t"  # on a tie the later wins: commas are common inside cells, tabs are not
_FENCE = re.compile(r"\s*```\w*\s*")  # left around a table that was copied from Markdown


class DelimitedFile:
    def __init__(self, path: Path, options: ReadOptions, names: Collection[str]) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
        self.path = path
        self._decoder = Decoder(path, options.encoding)
        lines = self._head()
        announced = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
        skipped = 1 if lines and (announced or _FENCE.fullmatch(lines[0])) else 0
        lines = lines[skipped:]
        try:
            separator = options.separator or (announced[1] if announced else _find_separator(lines))
            records = _records(lines, separator)
        except csv.Error as error:
            raise self._malformed(error, skipped + 1) from error
        rows = [row for row, _ in records]
        at = options.header_row and options.header_row - skipped
        layout = find_layout(rows, path, names=names, at=at)
        ends = [0, *(end for _, end in records)]
        header, *body = (
            _fields("".join(lines[ends[row] : ends[row + 1]]), separator)
            for row in [len(layout.above), *range(layout.start, len(rows))][:30]
            if filled(rows[row])
        )
        # Rows may end with a separator that the header lacks, or the reverse.
        self._named = filled(layout.header)[-1] + 1
        widths = Counter(len(row) for row in rows[layout.start :] if filled(row))
        usual = widths.most_common(1)[0][0] if widths else 0
        self._width = max(self._named, usual)
        self._labelled = max(self._named, min(len(layout.header), self._width))
        check_width(self._width, path)
        self._skip = skipped + ends[layout.start]
        self.layout = replace(layout, header=(layout.header + ("",) * self._width)[: self._width])
        last = lines[ends[layout.start] - 1]
        self._style = TextStyle(
            separator=separator,
            line_end=last[len(last.rstrip("\r\n")) :],
            spaced=_spaced(body),
            header_spaced=_spaced([header]),
            announced=bool(announced),
            quoted=frozenset(
                column for column in range(self._width) if _always_quoted(body, column)
            ),
            header_quoted=all(field.lstrip(" ").startswith('"') for field in header if field),
        )

    @property
    def style(self) -> TextStyle:
        """Final once the chunks have been read, since the encoding may show only late in the file."""
        return replace(
            self._style, encoding=self._decoder.encoding or "utf-8", bom=self._decoder.bom
        )

    def chunks(self) -> Iterator[list[pa.Array]]:
        blocks = self._decoder.blocks(BLOCK_BYTES * min(1 + self._width // 256, 8))
        line = 0
        for block in blocks:
            while line < self._skip and block:
                end = re.search(r"\r\n?|\n|\Z", block)
                block, line = block[end.end() if end else None :], line + 1
            while block:
                columns = self._parse_regular(block)
                if columns is None:
                    columns, lines, block = self._parse_carefully(block, blocks, line)
                else:
                    lines, block = block.count("\n") or block.count("\r"), ""
                line += lines
                yield columns

    def _head(self) -> list[str]:
        lines: list[str] = []
        for block in itertools.islice(self._decoder.blocks(_HEAD_BYTES), 4):
            lines += itertools.islice(io.StringIO(block, newline=""), 5 * HEAD_ROWS)
            if len(lines) >= HEAD_ROWS:
                break
        return lines

    def _parse_regular(self, block: str) -> list[pa.Array] | None:
        """None unless each line is one row of the usual width."""
        has_quotes = '"' in block
        if (has_quotes and self._style.spaced) or "```" in block or block.startswith("\ufeff"):
            return None
        data, names = block.encode(), [str(position) for position in range(self._width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self._style.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        # Arrow lets a quote that is never closed swallow the rows after it.
        if has_quotes and any(_has_line_end(column) for column in columns):
            return None
        if any(any_match(column, r"\S") for column in columns[self._labelled :]):
            return None
        return (
            [pc.ascii_ltrim(column, " ") for column in columns] if self._style.spaced else columns
        )

    def _parse_carefully(
        self, block: str, blocks: Iterator[str], before: int
    ) -> tuple[list[pa.Array], int, str]:
        """The last row may run on into the next block. Also returns the number of lines, and the rest of that block."""
        waiting = deque(io.StringIO(block, newline=""))

        def lines() -> Iterator[str]:
            while waiting:
                yield waiting.popleft()
                if not waiting:
                    waiting.extend(io.StringIO(next(blocks, ""), newline=""))

        reader = csv.reader(
            lines(),
            delimiter=self._style.separator,
            skipinitialspace=self._style.spaced,
            strict=True,
        )
        rows, total = [], len(waiting)
        while reader.line_num < total:
            line = before + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                raise self._malformed(error, line) from error
            if len(row) == self._width == self._labelled > 1:
                rows.append(row)
            elif filled(row) and not _FENCE.fullmatch("".join(row)):
                rows.append(self._fitted(row, line))
        columns = [strings(list(cells)) for cells in zip(*rows, strict=True)]
        return columns or [strings([])] * self._width, reader.line_num, "".join(waiting)

    def _fitted(self, row: list[str], line: int) -> list[str]:
        if len(row) < self._named or filled(row)[-1] >= self._labelled:
            cause = (
                "it is cut short, or a note"
                if len(row) < self._named
                else "a cell with a separator lacks quotes"
            )
            raise DripError(
                f"line {line:,} of {self.path} has {len(row)} cells, but the header has {self._named}. Perhaps "
                f"{cause}: mend or remove the line. If the header is the wrong row, give --header-row or --separator."
            )
        return (row + [""] * self._width)[: self._width]

    def _malformed(self, error: csv.Error, line: int) -> DripError:
        if "limit" in str(error):
            return DripError(
                f"{self.path} has a cell of more than {MAX_CELL_LENGTH:,} characters, which is the limit, from line "
                f"{line:,} on. Shorten it, or close the quote that it opens."
            )
        return DripError(
            f"line {line:,} of {self.path} opens a quote that is not closed at the cell's end. Close it, and double "
            "any quote inside the cell."
        )


def _has_line_end(column: pa.Array) -> bool:
    data = bytes(column.buffers()[2] or b"")
    return b"\n" in data or b"\r" in data


def _records(lines: Sequence[str], separator: str) -> list[tuple[list[str], int]]:
    """The first rows, each with the number of lines up to its end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(row, reader.line_num) for row in itertools.islice(reader, HEAD_ROWS)]


def _find_separator(lines: Sequence[str]) -> str:
    """The one that gives the longest run of rows of one width. Decimal commas lose, as the header has none."""

    def score(separator: str) -> tuple[int, int, int]:
        try:
            widths = [len(row) for row, _ in _records(lines, separator) if filled(row)]
        except csv.Error:
            return 0, 0, 0
        usual, count = max(Counter(widths).items(), key=lambda item: item[::-1], default=(1, 0))
        if usual == 1:
            return 0, 0, 0
        near = (width > 1 and abs(width - usual) <= 1 for width in widths)
        return max(len(list(run)) for fits, run in itertools.groupby(near) if fits), count, usual

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(reversed(_SEPARATORS), key=scores.__getitem__)
    return best if scores[best][0] else ","


def _fields(record: str, separator: str) -> list[str]:
    """The cells of a row with their quotes and spaces."""
    mark = re.escape(separator)
    return re.findall(
        rf'(?:^|{mark})( *"[^"]*(?:""[^"]*)*"|[^{mark}]*)',
        " " * record.startswith(separator) + record.rstrip("\r\n"),
    )


def _spaced(rows: Sequence[Sequence[str]]) -> bool:
    fields = [field for row in rows for field in row[1:] if field]
    return bool(fields) and all(field.startswith(" ") for field in fields)


def _always_quoted(rows: Sequence[Sequence[str]], column: int) -> bool:
    """Quotes around every value, even where none is needed. R leaves its `NA` bare among quoted cells."""
    fields = [
        text
        for row in rows
        if column < len(row) and (text := row[column].strip(" ")) not in ("", "NA")
    ]
    needless = any(not re.search(r'[,;|\t"\r\n]', field[1:-1]) for field in fields)
    return needless and all(field.startswith('"') for field in fields)
