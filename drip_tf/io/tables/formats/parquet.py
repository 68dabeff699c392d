"""Reading Parquet as a stream, without the index and the metadata that pandas leaves in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import ParquetStyle
from drip_tf.io.tables.inference.layout import Layout, check_width
from drip_tf.io.tables.options import Kind

TEXT_TYPES = (pa.string(), pa.large_string())
_CHUNK_CELLS = 1_000_000


class ParquetFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as file:
            fields = [
                field
                for field in file.schema_arrow
                if not re.fullmatch(r"__index_level_\d+__|__null_dask_index__", field.name)
            ]
            groups = file.metadata.num_row_groups
            codec = (
                file.metadata.row_group(0).column(0).compression.lower()
                if groups and fields
                else "snappy"
            )
        if not fields:
            raise DripError(f"{path} is empty. Export the table again.")
        check_width(len(fields), path)
        self.layout = Layout(header=tuple(field.name for field in fields))
        self.style = ParquetStyle(
            types=tuple(field.type for field in fields),
            compression=codec if codec in ("gzip", "brotli", "lz4", "zstd") else "snappy",
        )

    def chunks(self) -> Iterator[list[pa.Array]]:
        names = list(self.layout.header)
        # As dictionaries, so that an overlong cell is seen before it is repeated for every row that has it.
        texts = [
            name
            for name, stored in zip(names, self.style.types, strict=True)
            if stored in TEXT_TYPES
        ]
        with self._opened(texts) as file:
            for batch in file.iter_batches(
                max(_CHUNK_CELLS // len(names), 2_000), use_threads=False
            ):
                yield [batch.column(name) for name in names]

    @contextmanager
    def _opened(self, as_dictionaries: list[str] | None = None) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(
                self.path, read_dictionary=as_dictionaries, pre_buffer=False, buffer_size=2**16
            ) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise DripError(
                f"{self.path} is a Parquet file that is cut short or damaged. Copy it again."
            ) from error


def stored_kind(stored: pa.DataType) -> Kind | None:
    """None for what is read as text."""
    if pa.types.is_dictionary(stored):
        return stored_kind(stored.value_type)
    if pa.types.is_boolean(stored):
        return "boolean"
    if pa.types.is_integer(stored):
        return "whole"
    if pa.types.is_floating(stored) or pa.types.is_decimal(stored):
        return "number"
    return "date" if pa.types.is_timestamp(stored) or pa.types.is_date(stored) else None
