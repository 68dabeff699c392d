"""UTKFace (Zhang, Song and Qi, CVPR 2017), as people download it. For non-commercial research, so not shipped."""

import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from drip_tf.datasets.faces import SHAPE, Faces, duplicates
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.images import SUFFIXES, is_hidden, read_image

HOW_TO_GET = (
    'Download "Aligned&Cropped Faces" from https://susanqq.github.io/UTKFace/ (non-commercial research only), '
    "and give the folder or archive as --data, or keep it as utkface/ under $DRIP_DATA."
)
YOUNG, ELDER = range(0, 21), range(50, 71)

_LABELS = re.compile(r"(\d{1,3})_([01])_")
_WELL_FORMED = re.compile(r"\d{1,3}_[01]_[0-4]_\d{17}\.jpg(\.chip\.jpg)?")
_MAX_FILE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Census:
    """What became of the files. A malformed name that still gives age and gender is used."""

    files: int
    malformed: int
    unlabelled: int
    other_ages: int
    unreadable: int
    duplicates: int

    def __str__(self) -> str:
        return (
            f"{self.files:,} files, {self.malformed} with a malformed name. Left out: {self.unlabelled} without age "
            f"and gender, {self.other_ages:,} of other ages, {self.unreadable} unreadable, "
            f"{self.duplicates:,} duplicates."
        )


def find_utkface(path: PathLike | None = None) -> Path | None:
    """`path` if given, else `utkface/` under `DRIP_DATA` if it is there, else None."""
    if path is not None:
        if not Path(path).exists():
            raise DripError(f"there is no folder or archive {path}. {HOW_TO_GET}")
        return Path(path)
    root = os.environ.get("DRIP_DATA")
    return Path(root, "utkface") if root and Path(root, "utkface").exists() else None


def load_utkface(path: PathLike) -> tuple[Faces, Census]:
    """The distinct faces aged 0–20 or 50–70, grey at 64 × 64, from a folder, an archive or a folder of archives."""
    files = malformed = unlabelled = other_ages = unreadable = 0
    found = []
    for name, read in _files(Path(path)):
        files += 1
        malformed += not _WELL_FORMED.fullmatch(name)
        labels = _LABELS.match(name)
        if labels is None:
            unlabelled += 1
        elif int(labels[1]) not in YOUNG and int(labels[1]) not in ELDER:
            other_ages += 1
        else:
            try:
                found.append(
                    (
                        name,
                        read_image(io.BytesIO(read()), SHAPE),
                        int(labels[2]),
                        int(labels[1]) in ELDER,
                    )
                )
            except DripError:
                unreadable += 1
    if not found:
        raise DripError(
            f"{path} holds no readable face named like 9_1_0_20170109204626343.jpg. {HOW_TO_GET}"
        )
    found.sort(key=lambda face: face[0])  # so that a folder and an archive give one split
    _, pixels, gender, elder = zip(*found, strict=True)
    faces = Faces(np.stack(pixels), np.array(gender, np.int32), np.array(elder, np.int32))
    repeated = duplicates(faces.pixels)
    return faces.take(~repeated), Census(
        files, malformed, unlabelled, other_ages, unreadable, int(repeated.sum())
    )


def _files(path: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each image's bare name, and a function that reads it. Archives are read in place, never unpacked."""
    if path.is_dir():
        inside = sorted(file for file in path.rglob("*") if file.is_file())
        images = [file for file in inside if _is_image(file.relative_to(path).as_posix())]
        yield from ((file.name, file.read_bytes) for file in images)
        for archive in [] if images else inside:
            if archive.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz")):
                yield from _files(archive)
        return
    try:
        for name, content in _members(path):
            yield PurePosixPath(name).name, io.BytesIO(content).read
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise DripError(f"{path} is not a whole tar or zip archive. {HOW_TO_GET}") from error


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for name in filter(_is_image, zipped.namelist()):
                with zipped.open(name) as entry:
                    yield name, entry.read(_MAX_FILE_BYTES)
        return
    with tarfile.open(path) as tarred:
        for member in tarred:
            if member.isfile() and _is_image(member.name) and (file := tarred.extractfile(member)):
                yield member.name, file.read(_MAX_FILE_BYTES)


def _is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not is_hidden(name)
