"""Columns whose file stores values, not text."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa

from drip_tf.data.notation.cells import decoded
from drip_tf.data.notation.options import Kind

TEXT_TYPES = (pa.string(), pa.large_string())
_READ_AS = {"whole": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}


@dataclass(frozen=True)
class Typed:
    """Numbers, booleans or dates."""

    kind: Kind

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

    kind: ClassVar[Kind] = "text"

    def parse(self, cells: pa.Array) -> list[object]:
        cells = decoded(cells)
        values = cells.to_pylist()
        return list(map(_from_json, values)) if cells.type in TEXT_TYPES else values


def stored_kind(stored: pa.DataType) -> Kind | None:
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
