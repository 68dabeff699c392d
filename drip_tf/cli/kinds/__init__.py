"""What each kind of data brings to the commands, and the one place that tells the kinds apart."""

import importlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from drip_tf.auditing.report.views import AuditReport
from drip_tf.cli.kinds.files import is_part, visible_files
from drip_tf.cli.options import ApplyOptions, AuditOptions, FitOptions
from drip_tf.errors import DripError
from drip_tf.names import fold
from drip_tf.sanitizers.base import Sanitizer, SomeSanitizer

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_VECTOR_SUFFIXES = (".npz", ".npy")


@dataclass(frozen=True, kw_only=True)
class DataKind(Generic[SomeSanitizer]):
    name: str  # "table", "image" or "vector"
    noun: str  # the data in a message, such as "a table"
    # (data, options, checkpoint folder) to the fitted sanitizer
    fit: Callable[[Path, FitOptions, Path], SomeSanitizer]
    # (sanitizer, model file, data, output, options) to the number of records written
    apply: Callable[[SomeSanitizer, Path, Path, Path, ApplyOptions], int]
    # (raw data, release, the sanitizer if it is at hand, options)
    audit: Callable[[Path, Path, SomeSanitizer | None, AuditOptions], AuditReport]
    # The opening lines of `drip inspect`
    describe: Callable[[SomeSanitizer], Iterable[str]]
    # (sanitizer, whether to list them all) to the lines about its rules between columns
    describe_rules: Callable[[SomeSanitizer, bool], Iterable[str]] = lambda sanitizer, details: ()


def kind_of_data(path: Path, *, lists_are_vectors: bool = False) -> DataKind[Any]:
    """Parquet with a column of embeddings is a table, unless `lists_are_vectors`."""
    name = _name_at(path)
    return _kind("vector" if lists_are_vectors and _beside_vectors(path) is not None else name)


def is_release_of_vectors(path: Path, groups: str | None) -> bool:
    """Any other column than the person's must be attacked too, which makes the file a table."""
    if _name_at(path) == "vector":
        return True
    others = _beside_vectors(path)
    return others is not None and all(groups and fold(name) == fold(groups) for name in others)


def _beside_vectors(path: Path) -> list[str] | None:
    """The other columns, if this is a Parquet file with a column of embeddings."""
    if path.suffix.lower() not in (".parquet", ".pq") or not path.is_file():
        return None
    from drip_tf.io.vectors.parquet import ParquetVectors, holds_vectors

    with suppress(DripError):  # the reader of tables says what is wrong with it
        return ParquetVectors(path).names if holds_vectors(path) else None
    return None


def kind_of_model(sanitizer: Sanitizer) -> DataKind[Any]:
    return _kind(sanitizer._kind)


def _kind(name: str) -> DataKind[Any]:
    """Imported on demand, so that one kind of data does not wait for another's libraries."""
    return importlib.import_module(f"{__name__}.{name}").KIND


def _name_at(path: Path) -> str:
    suffix = path.suffix.lower()
    if not path.exists():
        raise DripError(f"there is no file or folder {path}. Check the path.")
    if suffix == ".drip":
        raise DripError(
            f"{path} is a model, where data is expected. Check the order of the arguments."
        )
    if path.is_dir():
        files = visible_files(path)
        parts = [file for file in files if is_part(file)]
        return "table" if len(parts) > len(files) / 2 else "image"
    if suffix in _IMAGE_SUFFIXES:
        raise DripError(f"{path} is a single image. Put it in a folder, and give the folder.")
    return "vector" if suffix in _VECTOR_SUFFIXES else "table"
