"""Outputs that appear whole or not at all, and never in an input's place."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from drip_tf.errors import DripError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, *, inputs: Iterable[PathLike] = (), folder: bool = False) -> Path:
    """Refuse, before any work is done, an output that cannot be written or that would touch an input."""
    path = Path(path)
    for source in map(Path, inputs):
        same = path.exists() and source.exists() and path.samefile(source)
        if same or path.resolve() == source.resolve():
            raise DripError(
                f"{path} is also an input, and inputs are never overwritten. Choose another output path."
            )
        if path.resolve().is_relative_to(source.resolve()):
            raise DripError(
                f"{path} lies inside the input {source}. Choose an output path outside it."
            )
    if folder and path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise DripError(
            f"{path} already exists and is not an empty folder. Remove it, or choose another path."
        )
    if not folder and path.exists() and not path.is_file():
        raise DripError(f"{path} is not a regular file. Give the name of a file to write.")
    parent = path.resolve().parent
    if not parent.is_dir():
        raise DripError(
            f"cannot write {path}: there is no folder {path.parent}. Create it, or choose another path."
        )
    try:
        tempfile.TemporaryFile(dir=parent).close()
    except OSError as error:
        raise DripError(f"cannot write {path}: {error.strerror}. Choose another path.") from error
    return path


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a hidden `.partial` path to write to, which takes the place of `path` when the block succeeds."""
    with _staged(check_output(path)) as partial:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """The same for a folder, which must be new or empty."""
    with _staged(check_output(path, folder=True)) as partial:
        partial.mkdir()
        yield partial


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    target = path.resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        if target.is_dir():
            target.rmdir()
        partial.replace(target)
    except OSError as error:
        cause = error.strerror or error
        raise DripError(
            f"cannot write {path}: {cause}. Nothing was changed; mend that and run again."
        ) from error
    finally:
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)
