"""The last step of writing: delimited text and Parquet."""

import gzip
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import Column, Notation, ParquetStyle, TextStyle, Typed
from drip_tf.io.tables.formats.parquet import stored_kind
from drip_tf.io.tables.notation.cells import (
    decoded,
    defuse,
    is_formula,
    matches,
    quoted,
    rewrite,
    strings,
)
from drip_tf.names import listing

# A row with no cell filled would be skipped as a blank line by most readers, and the rows after it would shift.
EMPTY_ROW = "NaN"


@dataclass(frozen=True)
class Field:
    """A column of the file that is being written."""

    key: str | None  # its name in the frame; None for a spacer
    column: Column
    notation: Notation
    position: int | None  # in the file that was read


class Sink(Protocol):
    def encode(self, field: Field, values: pa.Array) -> pa.Array: ...
    def encode_verbatim(self, field: Field, cells: pa.Array) -> pa.Array: ...
    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch: ...
    def write(self, batch: pa.RecordBatch) -> None: ...
    def close(self, *, complete: bool) -> None: ...
    def notes(self) -> list[str]: ...


class TextSink:
    def __init__(
        self,
        partial: Path,
        path: Path,
        style: TextStyle,
        fields: Sequence[Field],
        above: Sequence[list[str]],
        below: Sequence[list[str]],
        *,
        exact: bool,
    ) -> None:
        self._path, self._style, self._fields, self._exact = path, style, fields, exact
        self._defused: dict[str, None] = {}
        self._quote_gaps = all(
            field.position in style.quoted for field in fields if field.key is not None
        )
        header = self._line([field.column.header for field in fields], header=True)
        lines = [f"sep={style.separator}"] * style.announced + [
            *map(self._line, above),
            header,
            *map(self._line, below),
        ]
        top = self._bytes("\ufeff" * style.bom + "".join(line + style.line_end for line in lines))
        self._files = ExitStack()
        file = self._files.enter_context(partial.open("wb"))
        # Without a name and a time, which gzip would otherwise record.
        zipped = path.suffix.lower() == ".gz"
        self._file = (
            self._files.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0)) if zipped else file
        )
        self._file.write(top)

    def encode(self, field: Field, values: pa.Array) -> pa.Array:
        """Each distinct value is formatted once."""
        encoded = values.dictionary_encode()
        if (
            field.notation.kind == "text"
            and pc.any(is_formula(encoded.dictionary.cast(pa.string()))).as_py()
        ):
            encoded = decoded(
                values
            ).dictionary_encode()  # so that a category which no row has draws no notice
        marker = field.column.marker
        gap = self._quote(strings([marker]), self._quote_gaps and field.key is not None)[0]
        if not len(encoded.dictionary):
            return pa.repeat(gap, len(values))
        return (
            self._finish(field, field.notation.format(encoded.dictionary))
            .take(encoded.indices)
            .fill_null(gap)
        )

    def encode_verbatim(self, field: Field, cells: pa.Array) -> pa.Array:
        cells = cells.dictionary_encode()
        return self._finish(field, cells.dictionary).take(cells.indices)

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        joint, end = self._style.separator + " " * self._style.spaced, self._style.line_end
        lines = pc.binary_join_element_wise(*columns, joint)
        first = next(
            position for position, field in enumerate(self._fields) if field.key is not None
        )
        if pc.any(pc.is_in(columns[first], strings(["", '""']))).as_py():
            empty = matches(lines, rf'^(?:""|[\x{{{ord(self._style.separator):x}}} ])*$')
            if pc.any(empty).as_py():
                columns[first] = pc.if_else(empty, EMPTY_ROW, columns[first])
                lines = pc.binary_join_element_wise(*columns, joint)
        return pa.record_batch([pc.binary_join_element_wise(lines, "", end)], ["line"])

    def write(self, batch: pa.RecordBatch) -> None:
        lines = batch.column(0)
        if len(lines):
            _, offsets, data = lines.buffers()
            start, end = np.frombuffer(offsets, np.int32)[[lines.offset, lines.offset + len(lines)]]
            text = data[int(start) : int(end)]
            self._file.write(
                text if self._style.encoding == "utf-8" else self._bytes(text.to_pybytes().decode())
            )

    def close(self, *, complete: bool) -> None:
        if not complete:
            with suppress(OSError):
                self._files.close()
            return
        self._files.close()

    def notes(self) -> list[str]:
        note = f"Text that a spreadsheet would run as a formula got a leading apostrophe, in {listing(self._defused)}."
        return [f"{note} --exact writes it unchanged."] if self._defused else []

    def _finish(self, field: Field, texts: pa.Array) -> pa.Array:
        if field.notation.kind == "text":
            texts = self._defuse(texts, f'column "{field.key}"')
        return self._quote(texts, field.position in self._style.quoted)

    def _defuse(self, texts: pa.Array, place: str) -> pa.Array:
        if self._exact or not pc.any(is_formula(texts)).as_py():
            return texts
        self._defused[place] = None
        return defuse(texts)

    def _quote(self, texts: pa.Array, always: bool) -> pa.Array:
        if always:
            return pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        needed = matches(texts, rf'["\r\n\x{{{ord(self._style.separator):x}}}]')
        return rewrite(texts, needed, lambda text: '"' + text.replace('"', '""') + '"')

    def _line(self, cells: list[str], *, header: bool = False) -> str:
        texts = self._quote(
            self._defuse(strings(cells), "the header"), header and self._style.header_quoted
        )
        return (self._style.separator + " " * (header and self._style.header_spaced)).join(
            texts.to_pylist()
        )

    def _bytes(self, text: str) -> bytes:
        try:
            return text.encode(self._style.encoding)
        except UnicodeEncodeError as error:
            raise DripError(
                f"{self._path} would be in the input's encoding, {self._style.encoding}, which cannot write "
                f"{quoted(text[error.start : error.end])} of one of the model's categories. Save the input as UTF-8."
            ) from error


class ParquetSink:
    def __init__(self, partial: Path, style: ParquetStyle, fields: Sequence[Field]) -> None:
        self._partial, self._style, self._fields = partial, style, fields
        self._writer: pq.ParquetWriter | None = None

    def encode(self, field: Field, values: pa.Array) -> pa.Array:
        """In the type that the input stored, if that holds this kind of value."""
        values = decoded(values)
        stored = self._stored(field, values)
        if stored_kind(stored) != stored_kind(values.type) and not isinstance(
            field.column.notation, Typed
        ):
            return field.notation.format(values) if stored_kind(stored) is None else values
        if stored_kind(stored) is None:
            texts = field.notation.format(values.cast(pa.string()))
            plain = stored.value_type if pa.types.is_dictionary(stored) else stored
            texts = texts.cast(plain) if plain == pa.large_string() else texts
            return texts.dictionary_encode() if pa.types.is_dictionary(stored) else texts
        stored = stored.value_type if pa.types.is_dictionary(stored) else stored
        if pa.types.is_integer(stored) and pa.types.is_floating(values.type):
            return values
        try:
            return values.cast(stored, safe=pa.types.is_integer(stored))
        except pa.ArrowInvalid as error:
            raise DripError(
                f'the model releases values of "{field.key}" that the input\'s type, {stored}, cannot hold. Store the '
                "column in a wider type, or write the release as CSV."
            ) from error

    def encode_verbatim(self, field: Field, cells: pa.Array) -> pa.Array:
        stored = self._stored(field, cells)
        if pa.types.is_dictionary(stored):
            return cells.dictionary_encode()
        return cells.cast(stored)

    def _stored(self, field: Field, values: pa.Array) -> pa.DataType:
        types = self._style.types
        return (
            types[field.position]
            if field.position is not None and field.position < len(types)
            else values.type
        )

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        return pa.record_batch(columns, [field.column.header for field in self._fields])

    def write(self, batch: pa.RecordBatch) -> None:
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self._partial, batch.schema, compression=self._style.compression
            )
        self._writer.write_batch(batch)

    def close(self, *, complete: bool) -> None:
        if self._writer is not None:
            with suppress(*(() if complete else (OSError,))):
                self._writer.close()

    def notes(self) -> list[str]:
        return []
