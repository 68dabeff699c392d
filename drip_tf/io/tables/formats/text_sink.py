"""Writing delimited text. Arrow's own writer cannot quote column by column."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import (
    any_true,
    concatenate,
    decoded,
    defuse,
    is_formula,
    matches,
    rewrite,
    strings,
)
from drip_tf.io.tables.dialect import TextStyle
from drip_tf.io.tables.formats.sinks import EMPTY_ROW, LineSink, OutputColumn
from drip_tf.names import listing


class TextSink(LineSink):
    """`exact` leaves text as it is that a spreadsheet would run."""

    def __init__(
        self,
        partial: Path,
        path: Path,
        style: TextStyle,
        outputs: list[OutputColumn],
        *,
        title_rows: int,
        headings: Sequence[list[str]],
        headed: bool,
        exact: bool,
    ) -> None:
        self._style = style
        self._outputs = outputs
        self._exact = exact
        self._separator_pattern = rf"\x{{{ord(style.separator):x}}}"
        self._defused: dict[str, None] = {}  # the places, in order
        self._all_quoted = all(map(self._is_quoted, outputs))
        top = [f"sep={style.separator}"] if style.announced else []
        top += [""] * title_rows
        if headed:
            top.append(self._header())
        top += map(self._heading, headings)
        super().__init__(partial, path, style, top)

    def encode(self, output: OutputColumn, values: pa.Array) -> pa.Array:
        """Each distinct value is formatted once."""
        encoded = values.dictionary_encode()
        if output.notation.kind == "text" and _has_formula(encoded.dictionary.cast(pa.string())):
            # Anew, so that a category which no row has draws no notice.
            encoded = decoded(values).dictionary_encode()
        gap = self._quote(strings([output.source.marker]), self._all_quoted)[0]
        if not len(encoded.dictionary):
            return pa.repeat(gap, len(values))
        cells = self._finish(output, output.notation.format(encoded.dictionary))
        return cells.take(encoded.indices).fill_null(gap)

    def encode_verbatim(self, output: OutputColumn, cells: pa.Array) -> pa.Array:
        cells = cells.dictionary_encode()
        return self._finish(output, cells.dictionary).take(cells.indices)

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        joint = self._joint(self._style.spaced)
        lines = pc.binary_join_element_wise(*columns, joint)
        if any_true(pc.is_in(columns[0], strings(["", '""']))):
            empty = matches(lines, rf'^(?:""|[{self._separator_pattern} ])*$')
            if any_true(empty):
                columns[0] = pc.if_else(empty, EMPTY_ROW, columns[0])
                lines = pc.binary_join_element_wise(*columns, joint)
        return self._batch_of(lines)

    def notes(self) -> list[str]:
        if not self._defused:
            return []
        return [
            "Text that a spreadsheet would run as a formula got a leading apostrophe, in "
            f"{listing(self._defused)}. --exact writes it unchanged."
        ]

    def _finish(self, output: OutputColumn, texts: pa.Array) -> pa.Array:
        if output.notation.kind == "text":
            texts = self._defuse(texts, f'column "{output.key}"')
        return self._quote(texts, self._is_quoted(output))

    def _is_quoted(self, output: OutputColumn) -> bool:
        """As its cells show. Else as all other columns are, or text as the header is."""
        quoted = self._style.quoted
        if output.styled_as is not None and output.styled_as in quoted:
            return quoted[output.styled_as]
        if output.follows_cells and set(quoted.values()) == {True}:
            return True
        return self._style.header_quoted and output.notation.kind == "text"

    def _defuse(self, texts: pa.Array, place: str) -> pa.Array:
        if self._exact or not _has_formula(texts):
            return texts
        self._defused[place] = None
        return defuse(texts)

    def _quote(self, texts: pa.Array, always: bool) -> pa.Array:
        if always:
            return concatenate('"', pc.replace_substring(texts, '"', '""'), '"')
        special = rf'["\r\n{self._separator_pattern}]'
        if self._style.separator == " ":
            special += r"|\t|^$"  # most readers take any run of blanks for one separator
        return rewrite(texts, matches(texts, special), _in_quotes)

    def _joint(self, spaced: bool) -> str:
        return self._style.separator + " " if spaced else self._style.separator

    def _header(self) -> str:
        names = [output.source.header for output in self._outputs]
        if self._style.row_names and self._outputs[0].position == 0:
            names = names[1:]
        cells = self._quote(self._defuse(strings(names), "the header"), self._style.header_quoted)
        return self._joint(self._style.header_spaced).join(cells.to_pylist())

    def _heading(self, row: list[str]) -> str:
        cells = self._quote(self._defuse(strings(row), "the header"), always=False)
        return self._style.separator.join(cells.to_pylist())


def _has_formula(texts: pa.Array) -> bool:
    return any_true(is_formula(texts))


def _in_quotes(text: str) -> str:
    doubled = text.replace('"', '""')
    return f'"{doubled}"'
