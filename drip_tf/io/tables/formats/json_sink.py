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
from drip_tf.io.tables.formats.sinks import Field, LineSink

_BARE = r"^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+\-]?\d+)?|true|false)$"
_Tree = dict[str, "int | _Tree"]  # keys, down to the position of each field


class JsonSink(LineSink):
    def __init__(self, partial: Path, path: Path, style: JsonStyle, fields: list[Field]) -> None:
        super().__init__(partial, path, style, top=[])
        self._style = style
        self._escape = not style.encoding.startswith("utf")
        tree: _Tree = {}
        for position, field in enumerate(fields):
            _plant(tree, self._keys(field), position)
        self._template = list(self._pieces(tree))

    def encode(self, field: Field, values: pa.Array) -> pa.Array:
        """Each distinct value is formatted once."""
        encoded = decoded(values).dictionary_encode()
        if not len(encoded.dictionary):
            return pa.repeat(self._gap(field), len(values))
        if self._is_own(field):
            notation = field.notation
            bare = field.position in self._style.bare
        else:
            notation = _usual_in_json(field.notation)
            bare = notation.kind != "text"
        cells = self._as_json(field, notation.format(encoded.dictionary), bare)
        return cells.take(encoded.indices).fill_null(self._gap(field))

    def encode_verbatim(self, field: Field, cells: pa.Array) -> pa.Array:
        cells = cells.dictionary_encode()
        texts = self._as_json(field, cells.dictionary, field.position in self._style.bare)
        texts = pc.if_else(pc.equal(cells.dictionary, ""), self._empty(field), texts)
        return texts.take(cells.indices)

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        parts = [columns[piece] if isinstance(piece, int) else piece for piece in self._template]
        return self._batch_of(concatenate(*parts))

    def _is_own(self, field: Field) -> bool:
        """Whether the column comes from a JSON Lines file."""
        return field.position is not None and field.position < len(self._style.paths)

    def _keys(self, field: Field) -> tuple[str, ...]:
        if field.position is not None and self._is_own(field):
            return self._style.paths[field.position]
        return (field.column.header or str(field.key),)

    def _empty(self, field: Field) -> str:
        return '""' if field.position in self._style.blank else "null"

    def _gap(self, field: Field) -> str:
        """A word for "missing" is written only in a column that had it."""
        marker = field.column.marker
        if marker == "NaN" and field.position in self._style.bare:
            return marker  # as Python's own JSON has it
        if marker and marker in field.column.gaps and self._is_own(field):
            return self._string(marker)
        return self._empty(field)

    def _as_json(self, field: Field, texts: pa.Array, bare: bool) -> pa.Array:
        if field.position in self._style.lists:
            return strings(map(self._list_or_string, texts.to_pylist()))
        is_string = pc.invert(matches(texts, _BARE)) if bare else texts.is_valid()
        return rewrite(texts, is_string, self._string)

    def _string(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=self._escape)

    def _list_or_string(self, text: str) -> str:
        with suppress(ValueError):
            json.loads(text)
            return text
        return self._string(text)

    def _pieces(self, tree: _Tree) -> Iterator[str | int]:
        """An object's text, with a field's position in the place of its value."""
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


def _plant(tree: _Tree, keys: tuple[str, ...], position: int) -> None:
    key, *inner = keys
    branch = tree.setdefault(key, {} if inner else position)
    if isinstance(branch, dict):
        _plant(branch, tuple(inner), position)
