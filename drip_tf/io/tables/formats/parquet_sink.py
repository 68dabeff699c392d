"""Writing Parquet, with each column in the type that the input stored it in."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from drip_tf.data.notation.cells import as_bytes, concatenate, decoded, strings
from drip_tf.data.notation.column import (
    TEXT_TYPES,
    Typed,
    holds_long_codes,
    plain_type,
    stored_kind,
)
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import ParquetStyle
from drip_tf.io.tables.formats.sinks import OutputColumn


class ParquetSink:
    def __init__(self, partial: Path, style: ParquetStyle, outputs: list[OutputColumn]) -> None:
        self._partial = partial
        self._style = style
        self._outputs = outputs
        self._writer: pq.ParquetWriter | None = None

    def encode(self, output: OutputColumn, values: pa.Array) -> pa.Array:
        values = decoded(values)
        stored = self._stored(output)
        if stored is None:
            return _as_noted(output, values)
        try:
            cells = self._as_stored(output, values, plain_type(stored))
            levels = strings(output.source.levels)
            spelled = output.notation.format(levels) if output.notation.kind == "text" else levels
            return _as_dictionary(cells, stored, tuple(spelled.to_pylist()))
        except pa.ArrowInvalid as error:
            raise DripError(
                f'the model releases values of "{output.key}" that the input\'s type, {stored}, '
                "cannot hold. Store the column in a wider type, or write the release as CSV."
            ) from error

    def encode_verbatim(self, output: OutputColumn, cells: pa.Array) -> pa.Array:
        stored = self._stored(output)
        if stored is None or output.position is None:
            return cells
        levels = self._style.levels.get(output.position, ())
        return _as_dictionary(cells.cast(plain_type(stored)), stored, levels)

    def batch(self, columns: list[pa.Array]) -> pa.RecordBatch:
        return pa.record_batch(columns, [output.source.header for output in self._outputs])

    def write(self, batch: pa.RecordBatch) -> None:
        if self._writer is None:
            compression = self._style.compression
            self._writer = pq.ParquetWriter(self._partial, batch.schema, compression=compression)
        self._writer.write_batch(batch)

    def close(self, *, complete: bool) -> None:
        if self._writer is None:
            return
        if complete:
            self._writer.close()
        else:
            with suppress(OSError):
                self._writer.close()

    def notes(self) -> list[str]:
        return []

    def _stored(self, output: OutputColumn) -> pa.DataType | None:
        """None for a column that no Parquet file gave a type."""
        if output.position is None or output.position >= len(self._style.types):
            return None
        stored = self._style.types[output.position]
        return None if pa.types.is_null(stored) else stored

    def _as_stored(self, output: OutputColumn, values: pa.Array, stored: pa.DataType) -> pa.Array:
        """In the stored type, if that holds this kind of value."""
        kind = stored_kind(stored)
        given = stored_kind(values.type)
        if kind is None or (given is None and holds_long_codes(stored)):
            return _from_text(output.notation.format(values), stored)
        if kind != given and not isinstance(output.source.notation, Typed):
            return values  # a model has codes, say, where the file has numbers
        if kind == "whole" and given == "number":
            return values
        if pa.types.is_decimal(stored) and given == "whole":
            values = values.cast(pa.string())  # Arrow wants room for any integer, however small
        return values.cast(stored, safe=kind == "whole")


def _as_noted(output: OutputColumn, values: pa.Array) -> pa.Array:
    """In the type that goes with the column's notation."""
    kind = output.notation.kind
    if kind == "text":
        return output.notation.format(values)
    if kind == "whole":
        return values.cast(pa.int64())
    return values


def _from_text(texts: pa.Array, stored: pa.DataType) -> pa.Array:
    """Undo the reading of a column as text. Lists and records stay text."""
    if stored in TEXT_TYPES or stored_kind(stored) == "whole":
        return texts.cast(stored)
    if pa.types.is_time(stored):
        moments = concatenate("1970-01-01 ", texts).cast(pa.timestamp("ns"))
        return moments.cast(stored, safe=False)
    if pa.types.is_duration(stored):
        return texts.cast(pa.int64()).cast(stored)
    if stored in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(stored):
        raw = [None if text is None else as_bytes(text) for text in texts.to_pylist()]
        return pa.array(raw, stored)
    return texts


def _as_dictionary(cells: pa.Array, stored: pa.DataType, levels: tuple[str, ...]) -> pa.Array:
    """If it is stored so. The dictionary lists `levels` in order, then the cells' other values."""
    if not pa.types.is_dictionary(stored) or cells.type != stored.value_type:
        return cells
    listed = pa.concat_arrays([pa.array(levels, cells.type), cells.drop_null()]).unique()
    indices = pc.index_in(cells, listed).cast(stored.index_type)
    return pa.DictionaryArray.from_arrays(indices, listed, ordered=stored.ordered)
