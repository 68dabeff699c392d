"""Parquet with a column of lists, as vector databases and data frames write it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from drip_tf.errors import DripError
from drip_tf.io.tables.formats.parquet import UNNAMED_INDEX, open_parquet
from drip_tf.io.vectors.base import EMBEDDING, VectorFile, Write
from drip_tf.names import listing, match_column

PARQUET_SUFFIXES = (".parquet", ".pq")
_PROBED_ROWS = 64


def holds_vectors(path: Path) -> bool:
    """Whether it has lists of numbers that are named or shaped like embeddings."""
    with open_parquet(path) as file:
        lists = _list_columns(file)
        if match_column(EMBEDDING, lists) is not None:
            return True
        lengths = [_first_lengths(file, name) for name in lists]
        return any(len(own) == 1 and min(own) > len(file.schema_arrow) for own in lengths)


class ParquetVectors(VectorFile):
    """The vectors are in the column "embedding", or else in the only one with lists of numbers."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_parquet(path) as file:
            schema = file.schema_arrow
            lists = _list_columns(file)
            column = match_column(EMBEDDING, lists) or (lists[0] if len(lists) == 1 else None)
            if column is None:
                raise DripError(
                    f"{path} has lists of numbers in {listing(lists) or 'no column'}. "
                    f'Name the column of vectors "{EMBEDDING}".'
                )
            self.field = schema.field(column)
            self.rows = file.metadata.num_rows
            lengths = _first_lengths(file, self.field.name)
        self.width = max(lengths, default=getattr(self.field.type, "list_size", 0))
        self.dtype = np.dtype(self.field.type.value_type.to_pandas_dtype())
        others = (name for name in schema.names if name != column)
        self.names = [name for name in others if not UNNAMED_INDEX.fullmatch(name)]

    def _blocks(self, rows: int) -> Iterator[np.ndarray]:
        start = 0
        with open_parquet(self.path) as file:
            for batch in file.iter_batches(rows, columns=[self.field.name], use_threads=False):
                cells = batch.column(0)
                lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
                if len(odd := np.flatnonzero(lengths != self.width)):
                    raise DripError(
                        f"row {start + odd[0]:,} of {self.path} (counting from 0) has "
                        f"{lengths[odd[0]]:,} values, where others have {self.width:,}. "
                        "Remove that row, or compute it again."
                    )
                # A missing value becomes NaN, which is refused.
                yield cells.flatten().to_numpy(zero_copy_only=False).reshape(-1, self.width)
                start += len(cells)

    def _label(self, name: str) -> np.ndarray:
        with open_parquet(self.path) as file:
            cells = file.read([name], use_threads=False).column(0)
        if pa.types.is_nested(cells.type):
            raise DripError(f'"{name}" in {self.path} holds lists. Give one value for each vector.')
        # As floats, long whole numbers with a gap among them would lose their last digits.
        values: pd.Series = cells.to_pandas(integer_object_nulls=True)
        return values.to_numpy()


def _list_columns(file: pq.ParquetFile) -> list[str]:
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    fields = [field for field in file.schema_arrow if isinstance(field.type, lists)]
    return [field.name for field in fields if _is_number(field.type.value_type)]


def _is_number(stored: pa.DataType) -> bool:
    return pa.types.is_floating(stored) or pa.types.is_integer(stored)


def _first_lengths(file: pq.ParquetFile, name: str) -> set[int]:
    for batch in file.iter_batches(_PROBED_ROWS, columns=[name], use_threads=False):
        return set(pc.list_value_length(batch.column(0)).drop_null().to_pylist())
    return set()


@contextmanager
def parquet_writer(path: Path, source: VectorFile, labels: dict[str, list[str]]) -> Iterator[Write]:
    """The column keeps its name and its kind of list, if it came from Parquet."""
    field = source.field if isinstance(source, ParquetVectors) else None
    writers: list[pq.ParquetWriter] = []
    start = 0

    def write(block: np.ndarray) -> None:
        nonlocal start
        values = pa.array(block.ravel())
        cells = pa.FixedSizeListArray.from_arrays(values, block.shape[1])
        if field is not None and not isinstance(field.type, pa.FixedSizeListType):
            kind = pa.large_list if isinstance(field.type, pa.LargeListType) else pa.list_
            cells = cells.cast(kind(values.type))
        columns = {EMBEDDING if field is None else field.name: cells}
        for name, texts in labels.items():
            columns[name] = pa.array(texts[start : start + len(block)], pa.string())
        start += len(block)
        table = pa.table(columns)
        if not writers:
            writer = pq.ParquetWriter(path, table.schema, use_dictionary=False)
            writers.append(stack.enter_context(writer))
        writers[0].write_table(table)

    with ExitStack() as stack:
        yield write
