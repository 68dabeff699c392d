"""What was audited, so that a report can be tied to its data and its model."""

import hashlib
import os
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.auditing.report.data import Provenance
from drip_tf.data.columns.cells import as_spellings
from drip_tf.names import fold


def provenance(seed: int, data: dict[str, Any], **settings: Any) -> Provenance:
    """`data` holds tables, arrays, models and paths by their role. What is None is left out."""
    hashes = {role: sha256_of(thing) for role, thing in data.items() if thing is not None}
    return Provenance(
        date=datetime.now(UTC).date().isoformat(),
        version=version("drip-tf"),
        seed=seed,
        sha256={role: digest for role, digest in hashes.items() if digest is not None},
        settings={name: value for name, value in settings.items() if value is not None},
    )


def sha256_of(thing: Any) -> str | None:
    """Of a file's bytes, a sanitizer's model file, or the values of data. None for mere code."""
    if isinstance(thing, str | os.PathLike):
        return _of_path(Path(thing))
    if isinstance(thing, pd.DataFrame):
        return _of_table(thing)
    if isinstance(thing, np.ndarray):
        digest = hashlib.sha256(repr((thing.shape, thing.dtype.str)).encode())
        digest.update(np.ascontiguousarray(thing).data)
        return digest.hexdigest()
    if hasattr(thing, "_model_bytes"):
        return hashlib.sha256(thing._model_bytes()).hexdigest()
    return None


def _of_path(path: Path) -> str:
    """A folder's hash is that of its files' names and hashes."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        lines = [f"{_of_path(file)}  {file.relative_to(path).as_posix()}\n" for file in files]
        return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_table(frame: pd.DataFrame) -> str:
    """It depends on the names and values, and not on the order of the columns."""
    digest = hashlib.sha256()
    for name in sorted(frame.columns, key=fold):
        codes, spellings = as_spellings(frame[name])
        digest.update(repr((str(name), list(map(str, spellings)))).encode())
        digest.update(codes.astype("<i8").data)
    return digest.hexdigest()
