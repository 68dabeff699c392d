"""Vectors in `.npz` files: an `embedding` array, and other arrays that are named like columns."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from drip_tf.data.vectors import check_vectors
from drip_tf.errors import DripError
from drip_tf.io.archives import DAMAGE, array_header, open_member, read_array
from drip_tf.io.atomic import PathLike, as_path, atomic_file
from drip_tf.names import find_column, fold, listing, match_column

EMBEDDING = "embedding"
MAX_ARRAY_BYTES = 4 * 2**30  # one array, unpacked
_WIDENED_BYTES = 8  # what a label or a whole number takes once it is read


def read_vectors(
    path: PathLike, *, labels: Iterable[str] = ()
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The vectors, and the arrays that `labels` names. No other array is unpacked."""
    with _opened(path) as archive:
        names = _names(archive)
        stored = match_column(EMBEDDING, names)
        if stored is None:
            raise DripError(
                f'{path} has no array "{EMBEDDING}", only: {listing(names) or "none"}. '
                f"Save the vectors with numpy.savez(path, {EMBEDDING}=vectors)."
            )
        others = [name for name in names if name != stored]
        wanted = {name: str(find_column(name, others, str(path))) for name in labels}
        vectors = check_vectors(_array(archive, str(stored), path), str(path))
        rows = len(vectors)
        return vectors, {name: _label(archive, found, path, rows) for name, found in wanted.items()}


def label_names(path: PathLike) -> list[str]:
    """The arrays beside the vectors."""
    with _opened(path) as archive:
        return [name for name in _names(archive) if fold(name) != EMBEDDING]


def write_vectors(path: PathLike, vectors: np.ndarray) -> None:
    """Write a release, whole or not at all. It holds only the vectors, and not even a date."""
    vectors = check_vectors(vectors, "the release")
    with (
        atomic_file(path) as partial,
        zipfile.ZipFile(partial, "w") as archive,
        archive.open(zipfile.ZipInfo(f"{EMBEDDING}.npy"), "w", force_zip64=True) as file,
    ):
        np.lib.format.write_array(file, vectors, allow_pickle=False)


@contextmanager
def _opened(path: PathLike) -> Iterator[zipfile.ZipFile]:
    try:
        with as_path(path).open("rb") as file:
            if file.peek().startswith(np.lib.format.MAGIC_PREFIX):
                raise DripError(
                    f"{path} is a NumPy .npy array, which has no place for labels. Convert it: "
                    f'numpy.savez("vectors.npz", {EMBEDDING}=numpy.load(path), gender=labels).'
                )
            with zipfile.ZipFile(file) as archive:
                yield archive
    except DripError:
        raise
    except OSError as error:
        raise DripError(
            f"cannot read {path}: {error.strerror or error}. Give the path of an .npz file."
        ) from error
    except DAMAGE as error:
        raise DripError(
            f"{path} is not an .npz file, or is cut short or damaged. "
            f"Copy it again, or write it with numpy.savez(path, {EMBEDDING}=vectors)."
        ) from error


def _names(archive: zipfile.ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def _array(archive: zipfile.ZipFile, name: str, path: PathLike) -> np.ndarray:
    member = f"{name}.npy"
    with open_member(archive, member) as file:
        values, dtype = array_header(file)
    if dtype.hasobject:
        raise DripError(
            f'"{name}" in {path} holds Python objects, and unpickling them could run code. '
            "Save it as numbers or as text, with array.astype(str)."
        )
    value_bytes = dtype.itemsize if dtype.kind == "f" else max(dtype.itemsize, _WIDENED_BYTES)
    if values * value_bytes > MAX_ARRAY_BYTES:
        raise DripError(
            f'"{name}" in {path} unpacks to more than {MAX_ARRAY_BYTES >> 30} GB. Split the file.'
        )
    return read_array(archive, member).astype(dtype.newbyteorder("="), copy=False)


def _label(archive: zipfile.ZipFile, name: str, path: PathLike, rows: int) -> np.ndarray:
    values = _array(archive, name, path)
    if values.shape not in ((rows,), (rows, 1)):
        raise DripError(
            f'"{name}" in {path} has the shape {values.shape}. '
            f"Give one value for each of {rows:,} vectors."
        )
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8", "backslashreplace")
    return values.ravel()
