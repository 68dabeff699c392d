"""Finding the files of a data set, and telling a reader which columns to look for."""

from collections.abc import Iterable
from pathlib import Path

from drip_tf.data.notation.options import Expected, Hint

_PART_ENDINGS = (".parquet", ".pq", ".csv", ".tsv", ".jsonl", ".ndjson", ".part")


def visible_files(folder: Path) -> list[Path]:
    """Spark and Dask keep their bookkeeping in files such as `_SUCCESS` and `.part-0.crc`."""

    def is_hidden(file: Path) -> bool:
        return any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)

    return [file for file in folder.rglob("*") if file.is_file() and not is_hidden(file)]


def is_part(file: Path) -> bool:
    """Whether it is named like one file of a partitioned table."""
    return file.name.lower().removesuffix(".gz").endswith(_PART_ENDINGS)


def expecting(names: Iterable[str]) -> Expected:
    return Expected({name: Hint() for name in names})
