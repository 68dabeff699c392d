"""Telling tables, image folders and vectors apart, and the options that belong to each."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from drip_tf.errors import DripError
from drip_tf.io.tables import read_table
from drip_tf.io.tables.options import Expected, Hint, ReadOptions
from drip_tf.names import find_column, listing

NOUNS = {"table": "a table", "image": "a folder of images", "vector": "an .npz file of vectors"}
_PART_ENDINGS = (".parquet", ".pq", ".csv", ".tsv", ".csv.gz", ".tsv.gz", ".part")


def kind_of(path: Path) -> str:
    if not path.exists():
        raise DripError(f"there is no file or folder {path}. Check the path.")
    if path.suffix.lower() == ".drip":
        raise DripError(
            f"{path} is a model, where data is expected. Check the order of the arguments."
        )
    if path.is_dir():
        visible = [
            file
            for file in path.rglob("*")
            if file.is_file() and is_visible(file.relative_to(path))
        ]
        return "table" if sum(map(is_part, visible)) > len(visible) / 2 else "image"
    if path.suffix.lower() in (".jpg", ".jpeg", ".png", ".webp"):
        raise DripError(f"{path} is a single image. Put it in a folder, and give the folder.")
    return "vector" if path.suffix.lower() in (".npz", ".npy") else "table"


def is_visible(relative: Path) -> bool:
    """Spark and Dask keep their bookkeeping in files such as `_SUCCESS` and `.part-0.crc`."""
    return not any(part.startswith((".", "_")) for part in relative.parts)


def is_part(file: Path) -> bool:
    return file.name.lower().endswith(_PART_ENDINGS)


def refuse_options(kind: str, **given: object) -> None:
    """An option that would be ignored is refused, since the user counts on it."""
    unset = (None, (), ReadOptions())
    flags = [
        f"--{name.replace('_', '-')}"
        for name, value in given.items()
        if value is not False and value not in unset
    ]
    if flags:
        flags = ["the options for table files" if flag == "--reading" else flag for flag in flags]
        raise DripError(f"{listing(flags)} cannot be used with {NOUNS[kind]}. Leave that out.")


def expecting(names: Iterable[str | None]) -> Expected:
    return Expected({name: Hint() for name in names if name is not None})


def read_labels(labels: Path | None, names: Iterable[str], reading: ReadOptions) -> pd.DataFrame:
    """The table of an image folder's labels, with the wanted columns under the given names."""
    if labels is None:
        raise DripError(
            "a folder of images needs --labels FILE.csv, with a column of file names and one per label."
        )
    names = list(names)
    frame = read_table(labels, options=reading, expected=expecting(names)).frame
    return frame.rename(
        columns={find_column(name, frame.columns, str(labels)): name for name in names}
    )
