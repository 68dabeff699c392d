"""Polars and Arrow tables, to pandas and back. Narwhals brings each of them to Arrow."""

from collections.abc import Collection, Hashable
from contextlib import suppress
from types import ModuleType
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.errors import DripError

_LAZY = (nw.Implementation.POLARS, nw.Implementation.DUCKDB)


def is_other_table(data: object) -> bool:
    """Whether this is a table of a library other than pandas."""
    if isinstance(data, pd.DataFrame):
        return False
    if isinstance(data, pa.Table | pa.RecordBatch):  # Narwhals refuses a name that occurs twice
        return True
    table = nw.from_native(data, pass_through=True)
    if isinstance(table, nw.LazyFrame) and table.implementation in _LAZY:
        raise DripError("this table is a query that has not been run. Collect its rows first.")
    return isinstance(table, nw.DataFrame)


def to_pandas(data: Any) -> Any:
    """Another library's table or column as pandas's. Anything else is returned as it is."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if is_other_table(data):
        table = _as_arrow(data)
        columns = dict(enumerate(map(_as_series, table.columns)))
        return pd.DataFrame(columns, copy=False).set_axis(table.column_names, axis=1)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return _as_series(data).array
    column = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(column, nw.Series):
        return _as_series(column.to_arrow()).array
    return data


def like(release: pd.DataFrame, original: Any, *, unchanged: Collection[Hashable] = ()) -> Any:
    """`release` in the library of `original`, and in its types wherever they hold the values.

    The columns in `unchanged` are taken from `original`. None of its metadata is.
    """
    given = _as_arrow(original)
    columns = {}
    for name, cells in release.items():
        if name in unchanged:
            columns[name] = given[name]
        elif name in given.column_names:
            columns[name] = _as_type(_as_array(cells), given[name].type)
        else:
            columns[name] = _as_array(cells)
    table = pa.table(columns)
    if isinstance(original, pa.Table):
        return table
    if isinstance(original, pa.RecordBatch):
        return pa.record_batch([cells.combine_chunks() for cells in table.columns], table.schema)
    library = nw.from_native(original, eager_only=True).implementation
    return _to_library(table, library)


def to_polars(release: pd.DataFrame) -> Any:
    table = pa.table({str(name): _as_array(cells) for name, cells in release.items()})
    return _to_library(table, nw.Implementation.POLARS)


def _as_arrow(table: Any) -> pa.Table:
    if isinstance(table, pa.Table | pa.RecordBatch):
        return pa.table(table)
    frame = nw.from_native(table, eager_only=True)
    converted = frame.to_arrow()
    # Not every version of Polars tells Arrow that an Enum is ordered.
    for position, (name, dtype) in enumerate(frame.schema.items()):
        if dtype == nw.Enum:
            cells = converted[name].combine_chunks()
            cells = pa.DictionaryArray.from_arrays(cells.indices, cells.dictionary, ordered=True)
            converted = converted.set_column(position, name, cells)
    return converted


def _as_series(cells: pa.Array | pa.ChunkedArray) -> pd.Series:
    """In pandas's usual types. Left to Arrow, whole numbers with a gap would become floats."""
    if pa.types.is_dictionary(cells.type):
        signed = pa.dictionary(pa.int32(), cells.type.value_type, cells.type.ordered)
        return cells.cast(signed).to_pandas()
    if cells.null_count and (pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)):
        with_gaps = pd.array(np.empty(0, cells.type.to_pandas_dtype())).dtype
        return cells.to_pandas(types_mapper=lambda _: with_gaps)
    return cells.to_pandas(date_as_object=False)


def _as_array(cells: pd.Series) -> pa.Array | pa.ChunkedArray:
    return pa.array(cells, from_pandas=True)


def _as_type(cells: pa.Array, wanted: pa.DataType) -> pa.Array:
    if pa.types.is_null(wanted):
        return cells
    if pa.types.is_decimal(wanted):
        cells = cells.cast(pa.string()) if pa.types.is_integer(cells.type) else cells
    elif _is_text(wanted) != _is_text(cells.type) and not pa.types.is_null(cells.type):
        return cells  # the model has numbers where this table has text, or the reverse
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells.cast(wanted)
    return cells


def _is_text(stored: pa.DataType) -> bool:
    return stored in (pa.string(), pa.large_string(), pa.string_view())


def _to_library(table: pa.Table, library: nw.Implementation) -> Any:
    namespace = library.to_native_namespace()
    converted = nw.from_arrow(table, backend=namespace).to_native()
    if library is not nw.Implementation.POLARS:
        return converted
    for field in table.schema:
        if pa.types.is_dictionary(field.type) and _is_text(field.type.value_type):
            levels = table[field.name].combine_chunks().dictionary.to_pylist()
            cells = converted[field.name]
            dtype = _polars_type(namespace, cells, levels, ordered=field.type.ordered)
            converted = converted.with_columns(cells.cast(namespace.String).cast(dtype))
    return converted


def _polars_type(polars: ModuleType, cells: Any, levels: list[str], *, ordered: bool) -> Any:
    """A type that lists no more than `levels`."""
    if ordered:
        return polars.Enum(levels)
    # A process has one pool of categories, with the raw ones, and some versions write all of it.
    written = cells.head(0).to_arrow().dictionary.to_pylist()
    if set(written) <= set(levels):
        return cells.dtype
    return polars.Categorical(polars.Categories(repr(levels), namespace="drip"))
