"""UTKFace (Zhang, Song and Qi, CVPR 2017), as people download it.

It is for non-commercial research only, so it is not shipped.
"""

import io
import os
import re
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike
from drip_tf.io.folders import is_hidden
from drip_tf.io.images import SUFFIXES, read_image
from faces.data import SHAPE, Faces, duplicates

HOW_TO_GET = (
    'Download "Aligned&Cropped Faces" from https://susanqq.github.io/UTKFace/ '
    "(non-commercial research only), and give the folder or archive as --data, "
    "or keep it as utkface/ under $DRIP_DATA."
)
YOUNG = range(0, 21)
ELDER = range(50, 71)

_LABELS = re.compile(r"(?P<age>\d{1,3})_(?P<gender>[01])_")
_WELL_FORMED = re.compile(r"\d{1,3}_[01]_[0-4]_\d{17}\.jpg(\.chip\.jpg)?")
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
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
            f"{self.files:,} files, {self.malformed} with a malformed name. "
            f"Left out: {self.unlabelled} without age and gender, "
            f"{self.other_ages:,} of other ages, {self.unreadable} unreadable, "
            f"{self.duplicates:,} duplicates."
        )


@dataclass(frozen=True)
class _Face:
    name: str
    pixels: np.ndarray
    gender: int
    elder: bool


def find_utkface(path: PathLike | None = None) -> Path | None:
    """`path` if given, else `utkface/` under `DRIP_DATA` if it is there, else None."""
    if path is not None:
        if not Path(path).exists():
            raise DripError(f"there is no folder or archive {path}. {HOW_TO_GET}")
        return Path(path)
    root = os.environ.get("DRIP_DATA")
    if not root:
        return None
    default = Path(root, "utkface")
    return default if default.exists() else None


def load_utkface(path: PathLike) -> tuple[Faces, Census]:
    """The distinct faces aged 0–20 or 50–70, grey at 64 × 64.

    `path` is a folder, an archive or a folder of archives.
    """
    found, counts = _read_faces(Path(path))
    if not found:
        raise DripError(
            f"{path} holds no readable face named like 9_1_0_20170109204626343.jpg. {HOW_TO_GET}"
        )
    found.sort(key=lambda face: face.name)  # so that a folder and an archive give one split
    faces = Faces(
        pixels=np.stack([face.pixels for face in found]),
        gender=np.array([face.gender for face in found], np.int32),
        elder=np.array([face.elder for face in found], np.int32),
    )
    repeated = duplicates(faces.pixels)
    census = Census(
        files=counts["files"],
        malformed=counts["malformed"],
        unlabelled=counts["unlabelled"],
        other_ages=counts["other_ages"],
        unreadable=counts["unreadable"],
        duplicates=int(repeated.sum()),
    )
    return faces.take(~repeated), census


def _read_faces(path: Path) -> tuple[list[_Face], Counter[str]]:
    found = []
    counts: Counter[str] = Counter()
    for name, read in _files(path):
        counts["files"] += 1
        if not _WELL_FORMED.fullmatch(name):
            counts["malformed"] += 1
        labels = _LABELS.match(name)
        if labels is None:
            counts["unlabelled"] += 1
            continue
        age = int(labels["age"])
        if age not in YOUNG and age not in ELDER:
            counts["other_ages"] += 1
            continue
        try:
            pixels = read_image(io.BytesIO(read()), SHAPE)
        except DripError:
            counts["unreadable"] += 1
            continue
        found.append(_Face(name, pixels, int(labels["gender"]), elder=age in ELDER))
    return found, counts


def _files(path: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each image's bare name, and a function that reads it. Archives are never unpacked."""
    if not path.is_dir():
        yield from _archived_files(path)
        return
    inside = sorted(file for file in path.rglob("*") if file.is_file())
    images = [file for file in inside if _is_image(file.relative_to(path).as_posix())]
    for image in images:
        yield image.name, image.read_bytes
    # An archive beside images is the one that they were unpacked from.
    if not images:
        for file in inside:
            if file.name.lower().endswith(_ARCHIVES):
                yield from _archived_files(file)


def _archived_files(path: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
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
            if not (member.isfile() and _is_image(member.name)):
                continue
            if file := tarred.extractfile(member):
                yield member.name, file.read(_MAX_FILE_BYTES)


def _is_image(name: str) -> bool:
    plain = name.removeprefix("./")  # as in an archive that was made inside its folder
    return plain.lower().endswith(SUFFIXES) and not is_hidden(plain)
