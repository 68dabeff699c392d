"""NumPy's files: a bare `.npy`, and an `.npz` whose other arrays are named like columns."""

import math
import zipfile
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from drip_tf.data.vectors import check_vectors
from drip_tf.errors import DripError
from drip_tf.io.archives import DAMAGE, array_header, open_member, read_array
from drip_tf.io.vectors.base import EMBEDDING, VectorFile, Write, check_size
from drip_tf.names import listing, match_column


class _ArrayFile(VectorFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.names = []
        with self._explaining(), self._opened() as (file, size):
            shape, self._by_columns, self._stored = array_header(file)
            self._check_plain(self._stored, EMBEDDING)
            if len(shape) != 2:
                check_vectors(np.broadcast_to(np.float32(0), shape), str(path))
            if math.prod(shape) * self._stored.itemsize != size - file.tell():
                raise ValueError("the array is cut short")
        self.rows, self.width = shape
        self.dtype = self._stored.newbyteorder("=")

    @abstractmethod
    def _opened(self) -> AbstractContextManager[tuple[IO[bytes], int]]:
        """The vectors' `.npy` file, and its size."""

    def _blocks(self, rows: int) -> Iterator[np.ndarray]:
        if self._by_columns:
            check_size(self.rows * self.width, self.dtype, f"the vectors of {self.path}")
            rows = self.rows
        with self._explaining(), self._opened() as (file, _):
            array_header(file)
            for start in range(0, self.rows, rows):
                shape = min(rows, self.rows - start), self.width
                values = np.frombuffer(
                    file.read(math.prod(shape) * self.dtype.itemsize), self._stored
                )
                block = values.reshape(shape, order="F" if self._by_columns else "C")
                yield np.ascontiguousarray(block, self.dtype)

    def _check_plain(self, dtype: np.dtype, name: str) -> None:
        if dtype.hasobject:
            raise DripError(
                f'"{name}" in {self.path} holds Python objects, and unpickling them could run '
                "code. Save it as numbers or as text, with array.astype(str)."
            )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DripError:
            raise
        except OSError as error:
            cause = error.strerror or error
            raise DripError(f"cannot read {self.path}: {cause}. Check the path.") from error
        except DAMAGE as error:
            raise DripError(
                f"{self.path} is not an {self.path.suffix} file, or is cut short or damaged. "
                f"Copy it again, or write it with numpy.savez(path, {EMBEDDING}=vectors)."
            ) from error


class NpyFile(_ArrayFile):
    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], int]]:
        with self.path.open("rb") as file:
            yield file, self.path.stat().st_size

    def _label(self, name: str) -> np.ndarray:
        raise KeyError(name)


class NpzFile(_ArrayFile):
    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], int]]:
        with zipfile.ZipFile(self.path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            names = [member.removesuffix(".npy") for member in members]
            stored = match_column(EMBEDDING, names)
            if stored is None:
                raise DripError(
                    f'{self.path} has no array "{EMBEDDING}", only: {listing(names) or "none"}. '
                    f"Save the vectors with numpy.savez(path, {EMBEDDING}=vectors)."
                )
            self.names = [name for name in names if name != stored]
            with open_member(archive, f"{stored}.npy") as file:
                yield file, archive.getinfo(f"{stored}.npy").file_size

    def _label(self, name: str) -> np.ndarray:
        with self._explaining(), zipfile.ZipFile(self.path) as archive:
            with open_member(archive, f"{name}.npy") as file:
                shape, _, dtype = array_header(file)
            self._check_plain(dtype, name)
            if shape not in ((self.rows,), (self.rows, 1)):
                raise DripError(
                    f'"{name}" in {self.path} has the shape {shape}. '
                    f"Give one value for each of {self.rows:,} vectors."
                )
            check_size(self.rows, dtype, f'"{name}" in {self.path}')
            values = read_array(archive, f"{name}.npy").ravel()
        if dtype.kind == "S":
            return np.char.decode(values, "utf-8", "backslashreplace")
        return values.astype(dtype.newbyteorder("="), copy=False)


@contextmanager
def npy_writer(path: Path, source: VectorFile, labels: dict[str, list[str]]) -> Iterator[Write]:
    if labels:
        raise DripError(f"an .npy file has no place for {listing(labels)}. Write an .npz file.")
    with path.open("wb") as file:
        yield _writing(file, source.rows)


@contextmanager
def npz_writer(path: Path, source: VectorFile, labels: dict[str, list[str]]) -> Iterator[Write]:
    with zipfile.ZipFile(path, "w") as archive:

        def member(name: str) -> IO[bytes]:
            return archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True)

        with member(EMBEDDING) as file:
            yield _writing(file, source.rows)
        for name, texts in labels.items():
            with member(name) as file:
                np.lib.format.write_array(file, np.array(texts, dtype=str))


def _writing(file: IO[bytes], rows: int) -> Write:
    """The first block tells the header the type."""
    has_header = False

    def write(block: np.ndarray) -> None:
        nonlocal has_header
        if not has_header:
            shape = rows, block.shape[1]
            header = {"descr": block.dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            has_header = True
        file.write(block.ravel().view("uint8").data)

    return write
