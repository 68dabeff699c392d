"""The files of a folder, through its links, with nothing left out in silence."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from drip_tf.errors import DripError, notice
from drip_tf.names import listing


def is_hidden(name: str) -> bool:
    """Whether a path is one that file managers and archivers add, such as `._photo.jpg`."""
    return any(part.startswith(".") or part == "__MACOSX" for part in name.split("/"))


def list_files(folder: Path, hidden: Callable[[str], bool] = is_hidden) -> list[str]:
    """The sorted paths, relative to `folder`, of all that is no folder and has no `hidden` name.

    A folder that is reached twice is listed once, by its own path if it has one here, since two
    releases of one record tell more than one.
    """
    names = []
    repeated = []
    seen: set[Path] = set()
    waiting = deque([folder])
    while waiting:
        current = waiting.popleft()
        if current.resolve() in seen:
            repeated.append(current.relative_to(folder).as_posix())
            continue
        seen.add(current.resolve())
        for entry in _entries(current):
            if hidden(entry.name):
                continue
            if not entry.is_dir():
                names.append(entry.relative_to(folder).as_posix())
            elif entry.is_symlink():
                waiting.append(entry)
            else:
                waiting.appendleft(entry)
    if repeated:
        notice(
            f"Passed over links in {folder} to folders that are read anyway: "
            f"{listing(repeated, most=5)}."
        )
    return sorted(names)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise DripError(
            f"cannot read the folder {folder}: {error.strerror}. Mend that, or move it away."
        ) from error
