"""Reading Parquet as a stream, without the metadata that pandas leaves in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drip_tf.data.notation.cells import Cells
from drip_tf.data.notation.column import TEXT_TYPES, holds_long_codes
from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import ParquetStyle
from drip_tf.io.tables.layout import HeaderLayout, check_width

_CHUNK_CELLS = 1_000_000
_FEWEST_CHUNK_ROWS = 2_000  # each column of a chunk costs a few calls
_BUFFER_BYTES = 2**16  # for each column; without a bound Arrow holds a whole row group
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_REPEATABLE = (*TEXT_TYPES, pa.binary(), pa.large_binary())
_CODECS = ("gzip", "brotli", "lz4", "zstd")


class ParquetFile:
    """A named index is a column. An unnamed one is left out, unless `with_index`."""

    def __init__(self, path: Path, *, with_index: bool = False) -> None:
        self.path = path
        with open_parquet(path) as file:
            self._positions = [
                position
                for position, name in enumerate(file.schema_arrow.names)
                if with_index or not UNNAMED_INDEX.fullmatch(name)
            ]
            if not self._positions:
                raise DripError(f"{path} is empty. Export the table again.")
            check_width(len(self._positions), path)
            fields = [file.schema_arrow.field(position) for position in self._positions]
            self._texts = [field.name for field in fields if field.type in _REPEATABLE]
            ordered = [at for at, field in enumerate(fields) if _is_ordered_text(field.type)]
            levels = {at: _levels(file, fields[at].name) for at in ordered}
            oversized = [at for at, field in enumerate(fields) if _is_oversized(file, field)]
            self._ranges = _named_ranges(file)
            compression = _compression(file)
        fields += [pa.field(name, pa.int64()) for name in self._ranges]
        self.layout = HeaderLayout(header=tuple(field.name for field in fields))
        self.style = ParquetStyle(
            types=tuple(field.type for field in fields),
            compression=compression,
            levels=levels,
            oversized=frozenset(oversized),
        )

    def chunks(self) -> Iterator[Cells]:
        rows = max(_CHUNK_CELLS // len(self._positions), _FEWEST_CHUNK_ROWS)
        start = 0
        # As dictionaries, so that an overlong cell is seen before it is repeated for every row.
        with open_parquet(self.path, as_dictionaries=self._texts) as file:
            for batch in file.iter_batches(rows, use_threads=False):
                cells = [batch.column(position) for position in self._positions]
                for index in self._ranges.values():
                    part = index[start : start + len(batch)]
                    cells.append(pa.array(np.arange(part.start, part.stop, part.step)))
                start += len(batch)
                yield cells


@contextmanager
def open_parquet(path: Path, as_dictionaries: list[str] | None = None) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(
            path,
            read_dictionary=as_dictionaries,
            pre_buffer=False,
            page_checksum_verification=True,
            buffer_size=_BUFFER_BYTES,
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise DripError(
            f"{path} is a Parquet file that is cut short or damaged. Copy it again."
        ) from error


def _compression(file: pq.ParquetFile) -> str:
    if not file.metadata.num_row_groups:
        return "snappy"
    codec = file.metadata.row_group(0).column(0).compression.lower()
    return codec if codec in _CODECS else "snappy"


def _column(file: pq.ParquetFile, name: str) -> Iterator[pa.Array]:
    for batch in file.iter_batches(_CHUNK_CELLS, columns=[name], use_threads=False):
        yield batch.column(0)


def _is_ordered_text(stored: pa.DataType) -> bool:
    return pa.types.is_dictionary(stored) and stored.ordered and stored.value_type in TEXT_TYPES


def _levels(file: pq.ParquetFile, name: str) -> tuple[str, ...]:
    levels: dict[str, None] = {}
    for cells in _column(file, name):
        levels.update(dict.fromkeys(cells.dictionary.to_pylist()))
    return tuple(levels)


def _is_oversized(file: pq.ParquetFile, field: pa.Field) -> bool:
    """Whether a column has a whole number that a signed 64-bit integer cannot hold."""
    if not holds_long_codes(field.type):
        return False
    for cells in _column(file, field.name):
        try:
            cells.cast(pa.int64())
        except pa.ArrowInvalid:
            return True
    return False


def _named_ranges(file: pq.ParquetFile) -> dict[str, range]:
    """pandas stores an evenly spaced index as a note, and not as a column."""
    try:
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        noted = [index for index in indexes if isinstance(index, dict) and index["name"]]
        ranges = {str(each["name"]): _range(each) for each in noted}
    except (AttributeError, KeyError, TypeError, ValueError):  # not as pandas writes it
        return {}
    # A tool that filters rows may copy the note, which then no longer fits.
    return {
        name: index
        for name, index in ranges.items()
        if len(index) == file.metadata.num_rows and name not in file.schema_arrow.names
    }


def _range(note: dict[str, int]) -> range:
    return range(note["start"], note["stop"], note["step"])
