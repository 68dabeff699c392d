"""Files of vectors: `.npz`, `.npy`, and Parquet with a column of lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, as_path, atomic_file
from drip_tf.io.vectors.arrays import NpyFile, NpzFile, npy_writer, npz_writer
from drip_tf.io.vectors.base import VectorFile, Write
from drip_tf.io.vectors.parquet import PARQUET_SUFFIXES, ParquetVectors, parquet_writer

_WRITERS = {".npz": npz_writer, ".npy": npy_writer} | dict.fromkeys(
    PARQUET_SUFFIXES, parquet_writer
)


def open_vectors(path: PathLike) -> VectorFile:
    path = as_path(path)
    suffix = path.suffix.lower()
    if suffix in PARQUET_SUFFIXES:
        return ParquetVectors(path)
    return NpyFile(path) if suffix == ".npy" else NpzFile(path)


def check_vectors_name(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise DripError(
            "a release of vectors is an .npz, .npy or .parquet file. "
            f"Name it {path.with_suffix('.npz').name}."
        )


@contextmanager
def vector_writer(path: Path, source: VectorFile, labels: dict[str, list[str]]) -> Iterator[Write]:
    """Write the release of `source` in blocks, whole or not at all. It holds not even a date.

    The function takes at least one block. `labels` are texts for each row, in the release's order.
    """
    check_vectors_name(path)
    with (
        atomic_file(path) as partial,
        _WRITERS[path.suffix.lower()](partial, source, labels) as write,
    ):
        yield write
