"""Finding the files of a data set, and telling a reader which columns to look for."""

from collections.abc import Iterable
from pathlib import Path

from drip_tf.data.notation.options import Expected, Hint
from drip_tf.io.folders import list_files

_PART_ENDINGS = (".parquet", ".pq", ".csv", ".tsv", ".jsonl", ".ndjson", ".part")


def visible_files(folder: Path) -> list[Path]:
    """Spark and Dask keep their bookkeeping in files such as `_SUCCESS` and `.part-0.crc`."""
    names = list_files(folder, hidden=lambda name: name.startswith((".", "_")))
    return [folder / name for name in names]


def is_part(file: Path) -> bool:
    """Whether it is named like one file of a partitioned table."""
    return file.name.lower().removesuffix(".gz").endswith(_PART_ENDINGS)


def expecting(names: Iterable[str]) -> Expected:
    return Expected({name: Hint() for name in names})
