"""The `.drip` file: a zip of `manifest.json` and plain `.npy` arrays. Reading one runs no code."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from drip_tf.errors import DripError
from drip_tf.io.archives import DAMAGE, open_member, read_array
from drip_tf.io.atomic import PathLike, as_path, atomic_file

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_MANIFEST_BYTES = 32 * 2**20
_MANIFEST = "manifest.json"
_WEIGHTS = "weights/"


def write_model(
    path: PathLike,
    manifest: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    *,
    private: bool = False,
) -> None:
    """Write atomically. A `private` file is for its owner alone."""
    with atomic_file(path, private=private) as partial:
        partial.write_bytes(model_bytes(manifest, arrays, path))


def model_bytes(
    manifest: Mapping[str, Any], arrays: Mapping[str, np.ndarray], path: object = "the model"
) -> bytes:
    """The same model gives the same bytes, since members carry no date."""
    text = json.dumps({"format_version": FORMAT_VERSION, **manifest}, indent=1, allow_nan=False)
    members = {_MANIFEST: text.encode()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"{_WEIGHTS}{name}.npy"] = buffer.getvalue()
    _check_size(path, {name: len(content) for name, content in members.items()})
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def read_model(path: PathLike | IO[bytes]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the manifest and the arrays by name."""
    source = path if hasattr(path, "read") else as_path(path)
    try:
        with zipfile.ZipFile(source) as archive:
            _check_size(path, {member.filename: member.file_size for member in archive.infolist()})
            return _manifest(archive, path), _arrays(archive)
    except DripError:
        raise
    except OSError as error:
        raise DripError(
            f"cannot read {path}: {error.strerror}. Give the path of a model from `drip fit`."
        ) from error
    except DAMAGE as error:
        raise damaged(path) from error


def damaged(path: object) -> DripError:
    return DripError(
        f"{path} is not a DRIP model, or is cut short or damaged. "
        "Copy it again, or run `drip fit` anew."
    )


def _check_size(path: object, sizes: Mapping[str, int]) -> None:
    if sum(sizes.values()) > MAX_UNPACKED_BYTES or sizes.get(_MANIFEST, 0) > MAX_MANIFEST_BYTES:
        raise DripError(
            f"{path} unpacks to more than a model may ({MAX_UNPACKED_BYTES >> 20} MB, of which "
            f"{MAX_MANIFEST_BYTES >> 20} MB manifest). Fit a smaller model."
        )


def _manifest(archive: zipfile.ZipFile, path: object) -> dict[str, Any]:
    with open_member(archive, _MANIFEST) as file:
        # An open-ended read would unpack all that there is, whatever size the member declares.
        manifest = json.loads(file.read(MAX_MANIFEST_BYTES + 1))
    version = manifest["format_version"]
    if version > FORMAT_VERSION:
        raise DripError(
            f"{path} has format version {version}, and this DRIP reads up to {FORMAT_VERSION}. "
            "Upgrade drip-tf to open it."
        )
    return manifest


def _arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    members = [name for name in archive.namelist() if name.startswith(_WEIGHTS)]
    return {
        member.removeprefix(_WEIGHTS).removesuffix(".npy"): read_array(archive, member)
        for member in members
    }
