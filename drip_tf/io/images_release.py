"""A folder of sanitized images that holds nothing but their pixels, and the private map back to the raw names."""

import csv
import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from PIL import Image

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, atomic_file, atomic_folder, check_output
from drip_tf.io.images import ImageFolder, read_folder
from drip_tf.io.tables.reading import read_columns
from drip_tf.names import listing

_HEADER = ["raw", "released"]


def check_release(
    folder: PathLike, *, map_file: PathLike | None = None, inputs: Sequence[PathLike] = ()
) -> Path:
    """Refuse, before any work, outputs that cannot be written. Returns the map's path: by default `FOLDER.map.csv`."""
    folder = check_output(folder, inputs=inputs, folder=True)
    path = Path(map_file) if map_file is not None else Path(f"{folder.resolve()}.map.csv")
    if path.resolve().is_relative_to(folder.resolve()):
        raise DripError(
            f"the map {path} undoes the release, so it cannot lie inside {folder}. Put it elsewhere."
        )
    return check_output(path, inputs=inputs)


def write_release(
    pixels: np.ndarray,
    names: Sequence[str],
    folder: PathLike,
    *,
    map_file: PathLike | None = None,
    keep_names: bool = False,
) -> Path | None:
    """Write uint8 images as bare PNG files, whole or not at all, and return the path of the map, if there is one.

    Names are random and files are made in the order of their new names, so that neither a name, a neighbour
    nor a time stamp tells of the raw file. With `keep_names` only the suffix changes, and no map is needed.
    """
    if len(pixels) != len(names):
        raise DripError(
            f"there are {len(pixels)} images and {len(names)} names. Give one name for each image."
        )
    map_path = None if keep_names and map_file is None else check_release(folder, map_file=map_file)
    released = _kept_names(names) if keep_names else [f"{secrets.token_hex(12)}.png" for _ in names]
    if keep_names:
        notice(
            "The release keeps the raw file names. A name, or its place in name order, can give the secret away."
        )
    with ExitStack() as outputs:
        if map_path is not None:
            partial = outputs.enter_context(atomic_file(map_path))
            with partial.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
                # "./" leaves the path as it is, and keeps a spreadsheet from running a name such as "=1+1.png".
                rows = [
                    [name if name[0].isalnum() else f"./{name}" for name in pair]
                    for pair in zip(names, released, strict=True)
                ]
                csv.writer(file).writerows([_HEADER, *rows])
        staging = outputs.enter_context(atomic_folder(folder))
        for row in sorted(range(len(names)), key=released.__getitem__):
            path = staging / released[row]
            path.parent.mkdir(parents=True, exist_ok=True)
            image = pixels[row]
            Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image).save(path, "PNG")
    return map_path


def read_pair(
    raw: PathLike,
    release: PathLike,
    *,
    labels: pd.DataFrame | None = None,
    map_file: PathLike | None = None,
    skip_unreadable: bool = False,
    verbose: bool = False,
) -> tuple[ImageFolder, ImageFolder]:
    """Read raw images and their release, row for row and at the release's shape, paired by the map or by name."""
    after = read_folder(release, skip_unreadable=skip_unreadable, verbose=verbose)
    _, height, width, channels = after.pixels.shape
    before = read_folder(
        raw,
        labels=labels,
        shape=(height, width, channels),
        skip_unreadable=skip_unreadable,
        verbose=verbose,
    )
    if map_file is None:
        present, by_stem = set(after.names), {_png(name): name for name in after.names}
        pairs = {
            name: name if name in present else by_stem.get(_png(name)) for name in before.names
        }
    else:
        pairs = dict(_read_map(Path(map_file)))
    rows = {name: row for row, name in enumerate(after.names)}
    unpaired = [name for name in before.names if pairs.get(name) not in rows]
    if unpaired:
        fix = (
            "Give the map of this very release"
            if map_file
            else "If it has random names, give its map with --map"
        )
        raise DripError(
            f"{release} has no image for {len(unpaired):,} of {raw}: {listing(unpaired, most=3)}. {fix}."
        )
    order = [rows[str(pairs[name])] for name in before.names]
    if len(set(order)) < len(order):
        raise DripError(
            f"several images of {raw} pair with one of {release}. Give a map with one row for each."
        )
    if len(order) < len(rows):
        notice(
            f"{len(rows) - len(order):,} image(s) of {release} have no labelled raw image, and were not audited."
        )
    return before, after.take(order)


def _png(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(".png"))


def _kept_names(names: Sequence[str]) -> list[str]:
    outside = [name for name in names if Path(name).is_absolute() or ".." in Path(name).parts]
    if outside:
        raise DripError(
            f"the name {outside[0]} leads out of the release folder. Give names relative to it."
        )
    released = [_png(name) for name in names]
    counts = Counter(name.casefold() for name in released)
    clashes = [
        name for name, new in zip(names, released, strict=True) if counts[new.casefold()] > 1
    ]
    if clashes:
        raise DripError(
            f"{listing(clashes, most=4)} would get one name as PNG files. Rename one, or use random names."
        )
    return released


def _read_map(path: Path) -> list[tuple[str, str]]:
    """A map as it was written is read to the letter, since names may differ in case alone, or not be UTF-8."""
    try:
        with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
            rows = list(filter(None, csv.reader(file)))
        if rows[:1] == [_HEADER] and all(len(row) == len(_HEADER) for row in rows):
            rows = rows[1:]
        else:  # a spreadsheet has saved it
            rows = read_columns(path, _HEADER, "text").dropna().to_numpy().tolist()
    except OSError as error:
        raise DripError(
            f"cannot read {path}: {error.strerror}. Give the map that `drip apply` wrote."
        ) from error
    except (DripError, csv.Error) as error:
        raise DripError(
            f'{path} is not a map of image names, a CSV file with the columns "raw,released".'
        ) from error
    return [(old.removeprefix("./"), new.removeprefix("./")) for old, new in rows]
