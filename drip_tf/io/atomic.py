"""Outputs that appear whole or not at all, never in an input's place, and unseen until then."""

import errno
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from drip_tf.errors import DripError

PathLike = str | os.PathLike[str]

_OWNERS_FILE = 0o600
_OWNERS_FOLDER = 0o700
_LONGEST_STEM = 50  # characters of up to four bytes, so that a partial name fits in 255 bytes


def as_path(path: PathLike) -> Path:
    """`Path(path)`, with a message for what is no path, such as None."""
    if not isinstance(path, str | os.PathLike):
        given = "None" if path is None else f"a {type(path).__name__}"
        raise DripError(f"expected the path of a file or folder, not {given}.")
    return Path(path)


def real_path(path: PathLike) -> Path:
    """`Path.resolve`, with a message for a loop of links. The path need not exist."""
    path = as_path(path)
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise DripError(
                f"{path} leads into a loop of symbolic links. Mend the link, or give another path."
            ) from error
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):
            raise DripError(f"cannot use {path}: {error.strerror}. Give another path.") from error
    return Path(os.path.realpath(path))


def check_output(path: PathLike, *, inputs: Iterable[PathLike] = (), folder: bool = False) -> Path:
    """Refuse, before any work, an output that cannot be written or that would touch an input."""
    path = as_path(path)
    parent = real_path(path).parent
    for source in inputs:
        _check_apart(path, as_path(source))
    if path.exists():
        _check_replaceable(path, folder)
    if not parent.is_dir():
        raise DripError(
            f"cannot write {path}: there is no folder {path.parent}. "
            "Create it, or choose another path."
        )
    try:
        tempfile.TemporaryFile(dir=parent).close()
    except OSError as error:
        raise DripError(f"cannot write {path}: {error.strerror}. Choose another path.") from error
    return path


@contextmanager
def atomic_file(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Yield an empty, hidden file, which takes the place of `path` when the block succeeds.

    Only the owner can read it until then. A `private` file, such as a map or a checkpoint, stays
    so. Any other gets the mode of the file that it replaces, or else the umask's.
    """
    with _staged(check_output(path)) as (partial, target):
        mode = _OWNERS_FILE if private else _finished_mode(target, folder=False)
        partial.touch(_OWNERS_FILE, exist_ok=False)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        _set_mode(partial, mode)


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """The same for a folder, which must be new or empty."""
    with _staged(check_output(path, folder=True)) as (partial, target):
        mode = _finished_mode(target, folder=True)
        partial.mkdir(_OWNERS_FOLDER)
        yield partial
        _set_mode(partial, mode)


def write_text(path: PathLike, text: str, *, private: bool = False) -> None:
    """Write UTF-8 text atomically."""
    with atomic_file(path, private=private) as partial:
        partial.write_text(text, encoding="utf-8")


def private_folder(path: PathLike) -> Path:
    """Create a folder and its missing parents for the owner alone. One that exists is left so."""
    real = real_path(path)
    missing = [folder for folder in (real, *real.parents) if not folder.is_dir()]
    try:
        for folder in reversed(missing):
            folder.mkdir(_OWNERS_FOLDER, exist_ok=True)
    except OSError as error:
        raise DripError(f"cannot create {path}: {error.strerror}. Choose another path.") from error
    return Path(path)


def private_file(path: PathLike) -> Path:
    """Make a file the owner's alone, creating it if need be, before a library writes to it."""
    path = as_path(path)
    path.touch(_OWNERS_FILE)
    _set_mode(path, _OWNERS_FILE)
    return path


def _check_apart(output: Path, source: Path) -> None:
    real_output = real_path(output)
    real_source = real_path(source)
    linked = output.exists() and source.exists() and output.samefile(source)
    if linked or real_output == real_source:
        raise DripError(
            f"{output} is also an input, and inputs are never overwritten. "
            "Choose another output path."
        )
    if real_output.is_relative_to(real_source):
        raise DripError(
            f"{output} lies inside the input {source}. Choose an output path outside it."
        )


def _check_replaceable(path: Path, folder: bool) -> None:
    if folder and (not path.is_dir() or any(path.iterdir())):
        raise DripError(
            f"{path} already exists and is not an empty folder. Remove it, or choose another path."
        )
    if not folder and not path.is_file():
        raise DripError(f"{path} is not a regular file. Give the name of a file to write.")


def _finished_mode(target: Path, *, folder: bool) -> int:
    if target.exists():
        return stat.S_IMODE(target.stat().st_mode)
    # The umask can be read only by setting it, which other threads would feel. A probe shows it.
    probe = _partial_path(target)
    try:
        if folder:
            probe.mkdir()
        else:
            probe.touch(exist_ok=False)
        return stat.S_IMODE(probe.stat().st_mode)
    finally:
        _remove(probe)


def _set_mode(path: Path, mode: int) -> None:
    # A file system without modes, such as a memory stick's, refuses any change.
    if stat.S_IMODE(path.stat().st_mode) != mode:
        try:
            path.chmod(mode)
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.ENOTSUP):
                raise


def _partial_path(target: Path) -> Path:
    return target.with_name(f".{target.name[:_LONGEST_STEM]}.{secrets.token_hex(4)}.partial")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _staged(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yield a path to build the output at, and the real path that it is then moved to."""
    target = real_path(path)
    partial = _partial_path(target)
    try:
        yield partial, target
        if target.is_dir():
            target.rmdir()
        partial.replace(target)
    except OSError as error:
        cause = error.strerror or error
        raise DripError(
            f"cannot write {path}: {cause}. Nothing was changed; mend that and run again."
        ) from error
    finally:
        _remove(partial)
