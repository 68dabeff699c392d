"""NumPy arrays in zip archives, read without trusting the sizes that they claim."""

import math
import zipfile
import zlib
from typing import IO

import numpy as np

# What zipfile, json and NumPy raise for an archive that is damaged, or is of something else.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError)
_HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("other methods of compression unpack without a bound")
    return archive.open(name)


def array_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape that a `.npy` file claims, whether it is stored by columns, and its type."""
    version = np.lib.format.read_magic(file)
    return _HEADER_READERS[version](file)


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """NumPy allocates what a header claims, so the claim is first held against the size."""
    with open_member(archive, name) as file:
        shape, _, dtype = array_header(file)
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - file.tell():
            raise ValueError("the array is cut short")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)
