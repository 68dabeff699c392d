"""Writing JSON Lines: an object for each row, with the input's keys, nesting and types."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import concatenate, decoded, matches, rewrite, strings
from drip_tf.data.notation.column import Notation
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.words import Booleans
from drip_tf.io.tables.dialect import JsonStyle
from drip_tf.io.tables.formats.sinks import LineSink, OutputColumn

_BARE = r"^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+\-]?\d+)?|true|false)$"
_Tree = dict[str, "int | _Tree"]  # keys, down to the position of each output


class JsonSink(LineSink):
    def __init__(
        self, partial: Path, path: Path, style: JsonStyle, outputs: list[OutputColumn]
    ) -> None:
        super().__init__(partial, path, style, top=[])
        self._style = style
        self._escape = not style.encoding.startswith("utf")
        tree: _Tree = {}
        for position, output in enumerate(outputs):
            _plant(tree, self._keys(output), position)
        self._template = list(self._pieces(tree))

    def encode(self, output: OutputColumn, values: pa.Array) -> pa.Array:
        """Each distinct value is formatted once."""
        encoded = decoded(values).dictionary_encode()
        if not len(encoded.dictionary):
            return pa.repeat(self._gap(output), len(values))
        bare = self._is_bare(output)
        if not self._is_own(output):
            notation = _usual_in_json(output.notation)
        else:
            notation = _without_quotes(output.notation) if bare else output.notation
        cells = self._as_json(output, notation.format(encoded.dictionary), bare)
        return cells.take(encoded.indices).fill_null(self._gap(output))

    def encode_verbatim(self, output: OutputColumn, cells: pa.Array) -> pa.Array:
        cells = cells.dictionary_encode()
        texts = self._as_json(output, cells.dictionary, self._is_bare(output))
        texts = pc.if_else(pc.equal(cells.dictionary, ""), self._empty(output), texts)
        return texts.take(cells.indices)

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        parts = [columns[piece] if isinstance(piece, int) else piece for piece in self._template]
        return self._batch_of(concatenate(*parts))

    def _is_own(self, output: OutputColumn) -> bool:
        """Whether the column comes from a JSON Lines file."""
        return output.position is not None and output.position < len(self._style.paths)

    def _is_bare(self, output: OutputColumn) -> bool:
        """Whether numbers and booleans go without quotes: as its cells show, or else by type."""
        if output.styled_as in self._style.bare | self._style.strings:
            return output.styled_as in self._style.bare
        return output.notation.kind != "text"

    def _keys(self, output: OutputColumn) -> tuple[str, ...]:
        if output.position is not None and self._is_own(output):
            return self._style.paths[output.position]
        return (output.source.header or output.key,)

    def _empty(self, output: OutputColumn) -> str:
        return '""' if output.styled_as in self._style.blank else "null"

    def _gap(self, output: OutputColumn) -> str:
        """A word for "missing" is written only in a column that had it."""
        marker = output.source.marker
        had_it = output.follows_cells and self._is_own(output) and marker in output.source.gaps
        if not marker or not had_it:
            return self._empty(output)
        if marker == "NaN" and self._is_bare(output):
            return marker  # as Python's own JSON has it
        return self._string(marker)

    def _as_json(self, output: OutputColumn, texts: pa.Array, bare: bool) -> pa.Array:
        if output.styled_as in self._style.lists:
            return strings(map(self._list_or_string, texts.to_pylist()))
        is_string = pc.invert(matches(texts, _BARE)) if bare else texts.is_valid()
        return rewrite(texts, is_string, self._string)

    def _string(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=self._escape)

    def _list_or_string(self, text: str) -> str:
        with suppress(ValueError, RecursionError):
            json.loads(text)
            return text
        return self._string(text)

    def _pieces(self, tree: _Tree) -> Iterator[str | int]:
        """An object's text, with an output's position in the place of its value."""
        space = " " if self._style.spaced else ""
        opening = "{"
        for key, inner in tree.items():
            yield f"{opening}{self._string(key)}:{space}"
            if isinstance(inner, int):
                yield inner
            else:
                yield from self._pieces(inner)
            opening = f",{space}"
        yield "}"


def _usual_in_json(notation: Notation) -> Notation:
    """For a column from another format, whose spelling JSON cannot hold or would not expect."""
    if isinstance(notation, Numbers):
        return Numbers()
    if isinstance(notation, Booleans):
        return Booleans("true", "false")
    return Dates(time=None) if notation.kind == "date" else notation


def _without_quotes(notation: Notation) -> Notation:
    """As much of a notation as a bare JSON value can have."""
    if isinstance(notation, Numbers):
        return Numbers(places=notation.places)
    if isinstance(notation, Booleans) and not notation.true.isdecimal():
        return Booleans("true", "false")
    return notation


def _plant(tree: _Tree, keys: tuple[str, ...], position: int) -> None:
    key, *inner = keys
    branch = tree.setdefault(key, {} if inner else position)
    if isinstance(branch, dict):
        _plant(branch, tuple(inner), position)
