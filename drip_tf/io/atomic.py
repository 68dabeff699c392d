"""Outputs that appear whole or not at all, never in an input's place, and unseen until then."""

import errno
import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from drip_tf.errors import DripError

PathLike = str | os.PathLike[str]

_OWNERS_FILE = 0o600
_OWNERS_FOLDER = 0o700
_USUAL_FOLDER = 0o777  # less the umask
_WINDOWS = os.name == "nt"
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
    if str(path) == "-":
        raise DripError(
            'cannot write to "-": standard output cannot take back a part of a failed output. '
            "Give a path."
        )
    target = real_path(path)
    if target.suffix == ".key" and (target.exists() or target.with_suffix("").exists()):
        raise DripError(f"{path} is the place of a model's key. Choose another path.")
    for source in inputs:
        _check_apart(path, as_path(source))
    if path.exists():
        _check_replaceable(path, folder)
    return _check_writable(path)


def _check_writable(path: Path) -> Path:
    target = real_path(path)
    if not target.parent.is_dir():
        raise DripError(
            f"cannot write {path}: there is no folder {path.parent}. "
            "Create it, or choose another path."
        )
    # Not by `tempfile`, which on Windows retries without end in a folder that cannot be written.
    probe = _staging_path(target)
    try:
        probe.mkdir()
        probe.rmdir()
    except OSError as error:
        raise DripError(f"cannot write {path}: {error.strerror}. Choose another path.") from error
    return path


@contextmanager
def atomic_file(path: PathLike, *, private: bool = False) -> Iterator[Path]:
    """Yield an empty, hidden file, which takes the place of `path` when the block succeeds.

    A `private` file, such as a map or a checkpoint, is for its owner alone. Any other gets the
    mode of the file that it replaces, or else the umask's.
    """
    with _staged(check_output(path), private=private) as (partial, target):
        partial.touch()
        yield partial
        _sync_file(partial)
        if private:
            _set_mode(partial, _OWNERS_FILE)
        else:
            _copy_mode(target, partial)
        _put_in_place(partial, target)


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield an empty, hidden folder, which becomes `path` when the block succeeds.

    `path` must be new or empty.
    """
    with _staged(check_output(path, folder=True), private=False) as (partial, target):
        partial.mkdir()
        yield partial
        for abandoned in partial.glob(".*.partial"):  # by a process that died while it wrote here
            shutil.rmtree(abandoned)
        for entry in partial.rglob("*"):
            if entry.is_dir():
                _sync_folder(entry)
            else:
                _sync_file(entry)
        _sync_folder(partial)
        _copy_mode(target, partial)
        if target.is_dir():
            target.rmdir()
        _put_in_place(partial, target)


def write_new(path: PathLike, content: bytes) -> bool:
    """Create a file for its owner alone. Returns False, and changes nothing, if `path` exists.

    Of several processes that race, one gets True, and the others then find its whole content.
    """
    if real_path(path).exists():
        return False
    with _staged(_check_writable(as_path(path)), private=True) as (partial, target):
        _create(partial, content)
        try:
            _link_new(partial, target)
        except FileExistsError:
            return False
        _sync_folder(target.parent)
    return True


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


def _copy_mode(target: Path, partial: Path) -> None:
    if target.exists():
        _set_mode(partial, stat.S_IMODE(target.stat().st_mode))


def _set_mode(path: Path, mode: int) -> None:
    # A file system without modes, such as a memory stick's, refuses any change.
    if stat.S_IMODE(path.stat().st_mode) != mode:
        try:
            path.chmod(mode)
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.ENOTSUP):
                raise


def _create(path: Path, content: bytes) -> None:
    """Write a new file for its owner alone, and sync it."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, _OWNERS_FILE)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _link_new(partial: Path, target: Path) -> None:
    """Give a finished file the name `target`, or raise FileExistsError."""
    try:
        os.link(partial, target)
    except FileExistsError:
        raise
    except OSError:
        # A memory stick has no hard links. There the file is empty for a moment, but still new.
        _create(target, partial.read_bytes())


def _put_in_place(partial: Path, target: Path) -> None:
    _sync_folder(partial.parent)
    partial.replace(target)
    _sync_folder(target.parent)


def _sync_file(path: Path) -> None:
    with path.open("rb+") as file:  # Windows syncs only what is open for writing
        os.fsync(file.fileno())


def _sync_folder(path: Path) -> None:
    """Put the folder's names on the disk. Windows and some network drives have no way to."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin":  # where `fsync` leaves all in the drive's own cache
                import fcntl

                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)


def _staging_path(target: Path) -> Path:
    return target.with_name(f".{target.name[:_LONGEST_STEM]}.{secrets.token_hex(4)}.partial")


@contextmanager
def _staged(path: Path, *, private: bool) -> Iterator[tuple[Path, Path]]:
    """Yield a path to build the output at, in a hidden folder, and the real path that it is for.

    Only the owner can enter that folder. On Windows, what is made in such a folder stays the
    owner's when it is moved out, so there only a `private` output gets one.
    """
    target = real_path(path)
    staging = _staging_path(target)
    try:
        staging.mkdir(_USUAL_FOLDER if _WINDOWS and not private else _OWNERS_FOLDER)
        yield staging / target.name, target
    except OSError as error:
        cause = error.strerror or error
        raise DripError(
            f"cannot write {path}: {cause}. Nothing was changed; mend that and run again."
        ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
