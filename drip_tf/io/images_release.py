"""A folder of sanitized images that holds only their pixels, and the map back to the raw names."""

import csv
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from PIL import Image

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, as_path, atomic_file, atomic_folder, check_output, real_path
from drip_tf.io.images import ImageFolder, list_images, read_folder, used_bits
from drip_tf.io.tables.reading import read_columns
from drip_tf.names import listing

_HEADER = ["raw", "released"]
_NAME_BYTES = 12  # random ones; enough that no two names clash


def check_release(
    folder: PathLike, *, map_file: PathLike | None = None, inputs: Sequence[PathLike] = ()
) -> Path:
    """Refuse outputs that cannot be written. Returns the map's path, by default FOLDER.map.csv."""
    folder = check_output(folder, inputs=inputs, folder=True)
    if map_file is None:
        map_file = f"{real_path(folder)}.map.csv"
    if real_path(map_file).is_relative_to(real_path(folder)):
        raise DripError(
            f"the map {map_file} undoes the release, so it cannot lie inside {folder}. "
            "Put it elsewhere."
        )
    return check_output(map_file, inputs=inputs)


def write_release(
    pixels: np.ndarray,
    names: Sequence[str],
    folder: PathLike,
    *,
    map_file: PathLike | None = None,
    keep_names: bool = False,
    bits: int | None = None,
) -> Path | None:
    """Write uint8 images as bare PNG files, whole or not at all. Returns the map's path, if any.

    Names are random and files are made in the order of their new names, so that neither a name, a
    neighbour nor a time stamp tells of the raw file. With `keep_names` only the suffix changes,
    and no map is needed. With `bits` the files are 16-bit ones that use so many.
    """
    if len(pixels) != len(names):
        raise DripError(
            f"there are {len(pixels)} images and {len(names)} names. Give one name for each image."
        )
    map_path = None
    if map_file is not None or not keep_names:
        map_path = check_release(folder, map_file=map_file)
    if keep_names:
        released = _kept_names(names)
        notice(
            "The release keeps the raw names of the files and their subfolders. "
            "A name, or its place in name order, can give the secret away."
        )
    else:
        released = [f"{secrets.token_hex(_NAME_BYTES)}.png" for _ in names]
    with ExitStack() as outputs:
        if map_path is not None:
            partial_map = outputs.enter_context(atomic_file(map_path, private=True))
            _write_map(partial_map, names, released)
        staging = outputs.enter_context(atomic_folder(folder))
        for row in sorted(range(len(names)), key=released.__getitem__):
            _write_png(staging / released[row], pixels[row], bits)
    return map_path


def read_pair(
    raw: PathLike,
    release: PathLike,
    *,
    labels: pd.DataFrame | None = None,
    map_file: PathLike | None = None,
    least_bits: int | None = None,
    skip_unreadable: bool = False,
    verbose: bool = False,
) -> tuple[ImageFolder, ImageFolder]:
    """Raw images and their release, at the release's shape, paired by the map or by name."""
    raw = as_path(raw)
    bits = used_bits(raw, list_images(raw), least_bits)
    after = read_folder(release, least_bits=bits, skip_unreadable=skip_unreadable, verbose=verbose)
    _, height, width, channels = after.pixels.shape
    before = read_folder(
        raw,
        labels=labels,
        shape=(height, width, channels),
        least_bits=bits,
        skip_unreadable=skip_unreadable,
        verbose=verbose,
    )
    if map_file is None:
        pairs = _pairs_by_name(before.names, after.names)
        fix = "If it has random names, give its map with --map."
    else:
        pairs = _read_map(Path(map_file))
        fix = "Give the map of this very release."
    rows = {name: row for row, name in enumerate(after.names)}
    unpaired = [name for name in before.names if pairs.get(name) not in rows]
    if unpaired:
        raise DripError(
            f"{release} has no image for {len(unpaired):,} of {raw}: "
            f"{listing(unpaired, most=3)}. {fix}"
        )
    order = [rows[pairs[name]] for name in before.names]
    if len(set(order)) < len(order):
        raise DripError(
            f"several images of {raw} pair with one of {release}. Give a map with one row for each."
        )
    if len(order) < len(rows):
        notice(
            f"{len(rows) - len(order):,} image(s) of {release} have no labelled raw image, "
            "and were not audited."
        )
    return before, after.take(order)


def _write_png(path: Path, image: np.ndarray, bits: int | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if bits is not None:
        image = np.rint(image * ((2**bits - 1) / 255)).astype(np.uint16)
    if image.shape[-1] == 1:
        Image.fromarray(image[..., 0]).save(path, "PNG")
    elif bits is None:
        Image.fromarray(image).save(path, "PNG")
    else:
        from drip_tf.backend import tf  # Pillow writes no 16-bit colours

        path.write_bytes(tf.io.encode_png(image).numpy())


def _png(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(".png"))


def _kept_names(names: Sequence[str]) -> list[str]:
    outside = [name for name in names if Path(name).is_absolute() or ".." in Path(name).parts]
    if outside:
        raise DripError(
            f"the name {outside[0]} leads out of the release folder. Give names relative to it."
        )
    counts = Counter(_png(name).casefold() for name in names)
    clashes = [name for name in names if counts[_png(name).casefold()] > 1]
    if clashes:
        raise DripError(
            f"{listing(clashes, most=4)} would get one name as PNG files. "
            "Rename one, or use random names."
        )
    return list(map(_png, names))


def _pairs_by_name(raw: Sequence[str], released: Sequence[str]) -> Mapping[str, str]:
    """The file of the same name, or else the one whose name differs in its suffix alone."""
    by_stem = {_png(name): name for name in released}
    pairs = {name: by_stem[_png(name)] for name in raw if _png(name) in by_stem}
    return pairs | {name: name for name in released}


def _write_map(path: Path, names: Sequence[str], released: Sequence[str]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(_HEADER)
        writer.writerows(zip(map(_defused, names), map(_defused, released), strict=True))


def _defused(name: str) -> str:
    """The same path, in a form that a spreadsheet does not run, as it would `=1+1.png`."""
    return name if name[0].isalnum() else f"./{name}"


def _read_map(path: Path) -> Mapping[str, str]:
    """Read to the letter if it is as written, since names may differ in case, or not be UTF-8."""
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
    return {old.removeprefix("./"): new.removeprefix("./") for old, new in rows}
