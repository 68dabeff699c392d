"""The one place that tells tables, image folders and vectors apart."""

import importlib
from pathlib import Path
from typing import Any

from drip_tf.errors import DripError
from drip_tf.jobs.inputs import is_part, visible_files
from drip_tf.jobs.job import Job
from drip_tf.sanitizers.base import Kind, Sanitizer, kind_of

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_VECTOR_SUFFIXES = (".npz", ".npy")


def job_for_data(path: Path) -> Job[Any]:
    return _job(_kind_at(path))


def job_for_model(sanitizer: Sanitizer) -> Job[Any]:
    return _job(kind_of(sanitizer))


def _job(kind: Kind) -> Job[Any]:
    """Imported on demand, so that one kind of data does not wait for another's libraries."""
    return importlib.import_module(f"drip_tf.jobs.{kind}").JOB


def _kind_at(path: Path) -> Kind:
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
