"""The `.drip` file: a zip of `manifest.json` and plain `.npy` arrays. Reading one runs no code."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, atomic_file

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 32 * 2**20


def write_model(
    path: PathLike, manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write atomically. The same model gives the same bytes, since members carry no date."""
    text = json.dumps({"format_version": FORMAT_VERSION, **manifest}, indent=1, allow_nan=False)
    members = {"manifest.json": text.encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"weights/{name}.npy"] = buffer.getvalue()
    _check_size(path, {name: len(content) for name, content in members.items()})
    with atomic_file(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model(path: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the manifest and the arrays by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, {member.filename: member.file_size for member in archive.infolist()})
            manifest = json.loads(_member(archive, "manifest.json"))
            if manifest["format_version"] > FORMAT_VERSION:
                raise DripError(
                    f"{path} has format version {manifest['format_version']}, and this DRIP reads up to "
                    f"{FORMAT_VERSION}. Upgrade drip-tf to open it."
                )
            return manifest, {
                name.removeprefix("weights/").removesuffix(".npy"): _array(_member(archive, name))
                for name in archive.namelist()
                if name.startswith("weights/")
            }
    except DripError:
        raise
    except OSError as error:
        raise DripError(
            f"cannot read {path}: {error.strerror}. Give the path of a model from `drip fit`."
        ) from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise damaged(path) from error


def damaged(path: PathLike) -> DripError:
    return DripError(
        f"{path} is not a DRIP model, or is cut short or damaged. Copy it again, or run `drip fit` anew."
    )


def _check_size(path: PathLike, sizes: Mapping[str, int]) -> None:
    if (
        sum(sizes.values()) > MAX_UNPACKED_BYTES
        or sizes.get("manifest.json", 0) > MAX_MANIFEST_BYTES
    ):
        raise DripError(
            f"{path} unpacks to more than a model may ({MAX_UNPACKED_BYTES >> 20} MB, of which "
            f"{MAX_MANIFEST_BYTES >> 20} MB manifest). Fit a smaller model."
        )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read no more than the member declares, and unpack only methods that stop at that size."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _array(content: bytes) -> np.ndarray:
    """NumPy allocates what the header claims, so hold the claim against the bytes that are there."""
    stream = io.BytesIO(content)
    if np.lib.format.read_magic(stream) != (1, 0):
        raise ValueError("unknown array format")
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError("array is cut short")
    return np.load(io.BytesIO(content), allow_pickle=False)
