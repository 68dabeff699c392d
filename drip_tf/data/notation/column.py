"""A column as a file has it: its header, its notation or stored type, and its words for a gap."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import clean, decoded, encoded, strings
from drip_tf.data.notation.dates import Dates, SerialDates
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import ValueKind
from drip_tf.data.notation.words import Booleans, Words

TEXT_TYPES = (pa.string(), pa.large_string())
_READ_AS = {"whole": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}

Notation = Numbers | Dates | SerialDates | Booleans | Words

_PANDAS_TYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.string(): pd.StringDtype(na_value=np.nan),
}


@dataclass(frozen=True)
class Typed:
    """Numbers, booleans or dates."""

    kind: ValueKind

    def parse(self, values: pa.Array) -> pa.Array:
        if self.kind == "date":
            zone = getattr(values.type, "tz", None)
            return values.cast(pa.timestamp("us", zone), safe=False)
        if pa.types.is_decimal(values.type) or values.type == pa.float32():
            values = values.cast(pa.string())  # so that 168.7 does not become 168.6999969
        return values.cast(_READ_AS[self.kind], safe=False)


@dataclass(frozen=True)
class Nested:
    """Lists or records, stored as such or as JSON text."""

    kind: ClassVar[ValueKind] = "text"

    def parse(self, cells: pa.Array) -> list[object]:
        cells = decoded(cells)
        values = cells.to_pylist()
        return list(map(_from_json, values)) if cells.type in TEXT_TYPES else values


def stored_kind(stored: pa.DataType) -> ValueKind | None:
    """None for what is read as text."""
    stored = plain_type(stored)
    if pa.types.is_boolean(stored):
        return "boolean"
    if pa.types.is_integer(stored):
        return "whole"
    if pa.types.is_decimal(stored):
        return "whole" if stored.scale == 0 else "number"
    if pa.types.is_floating(stored):
        return "number"
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        return "date"
    return None


def holds_long_codes(stored: pa.DataType) -> bool:
    """Whether a type has room for whole numbers beyond a signed 64-bit integer."""
    roomy = stored == pa.uint64() or pa.types.is_decimal(stored)
    return roomy and stored_kind(stored) == "whole"


def plain_type(stored: pa.DataType) -> pa.DataType:
    """The type of the values, whether or not they are stored as a dictionary."""
    return stored.value_type if pa.types.is_dictionary(stored) else stored


def _from_json(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text or None


@dataclass(frozen=True, kw_only=True)
class FileColumn:
    """A column of a file. A spacer, with neither a header nor cells, and a repeat have no name."""

    name: str | None
    header: str
    notation: Notation | Typed | Nested
    gaps: frozenset[str] = frozenset()  # the cells that mean "missing"
    marker: str = ""  # the one of them that is written
    filled: bool = True  # whether any cell shows the notation
    repeats: int | None = None  # the position of the earlier column that this one is a copy of
    levels: tuple[str, ...] = ()  # the categories of an ordered type that a release may list

    def read(self, cells: pa.Array, *, categorical: bool = False) -> pd.Series:
        """Each distinct cell is parsed once. With `categorical`, each text is also held once."""
        if isinstance(self.notation, Nested):
            return pd.Series(self.notation.parse(cells), dtype=object)
        if isinstance(self.notation, Typed):
            values = self.notation.parse(cells)
            if self.gaps:
                values = pc.if_else(self._is_gap(values.cast(pa.string())), None, values)
            return values.to_pandas(types_mapper=_PANDAS_TYPES.get)
        cells = encoded(cells)
        texts = clean(cells.dictionary)
        values = self.notation.parse(pc.if_else(self._is_gap(texts), None, texts))
        distinct = values.to_pandas(types_mapper=_PANDAS_TYPES.get).array
        if categorical:
            distinct = pd.Categorical(distinct)
        return pd.Series(distinct.take(cells.indices.to_numpy()), copy=False)

    def in_zone(self, cells: pd.Series) -> pd.Series:
        """Times with an offset are read as UTC. This says so in their type."""
        has_offsets = isinstance(self.notation, Dates) and self.notation.zoned
        return cells.dt.tz_localize("UTC") if has_offsets else cells

    def _is_gap(self, texts: pa.Array) -> pa.Array:
        return pc.is_in(texts, strings(self.gaps))
