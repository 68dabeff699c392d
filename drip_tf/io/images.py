"""Image files as people keep them, read into one (N, H, W, C) array of 8-bit pixels."""

import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.limits import MAX_IMAGE_PIXELS
from drip_tf.names import fold, listing
from drip_tf.progress import progress

Shape = tuple[int, int, int]

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
DEFAULT_SIDE = 64
MAX_KEPT_SIDE = 128
MAX_FOLDER_BYTES = 2 * 2**30  # all of a folder's pixels, after resizing

_FORMATS = ("JPEG", "PNG", "WEBP")
_ORIENTATION = 0x0112


@dataclass(frozen=True)
class ImageFolder:
    """`pixels` is uint8 (N, H, W, C). `names` are paths inside the folder, and `labels` has a row for each."""

    pixels: np.ndarray
    names: tuple[str, ...]
    labels: pd.DataFrame | None = None

    def take(self, rows: Sequence[int]) -> "ImageFolder":
        """These rows, in this order."""
        labels = (
            None if self.labels is None else self.labels.iloc[list(rows)].reset_index(drop=True)
        )
        return replace(
            self,
            pixels=self.pixels[list(rows)],
            names=tuple(self.names[i] for i in rows),
            labels=labels,
        )


def read_folder(
    folder: PathLike,
    *,
    labels: pd.DataFrame | None = None,
    shape: Shape | None = None,
    side: int | None = None,
    skip_unreadable: bool = False,
    verbose: bool = False,
) -> ImageFolder:
    """Read the JPEG, PNG and WebP files under `folder`, in name order, each cropped and scaled to `shape`.

    Without a shape, they are grey if all are, and `side` pixels square. With neither, images that share one size
    up to 128 × 128 keep it, and others become 64 × 64. One column of `labels` must hold file names, and only the
    images that it names are read.
    """
    folder = Path(folder)
    names = list_images(folder)
    if labels is not None:
        names, labels = _match_labels(names, labels, folder)
    faults: dict[str, str] = {}
    shapes = {}
    for name in names:
        try:
            shapes[name] = _stored_shape(folder / name)
        except DripError as error:
            faults[name] = str(error)
    _check_faults(faults, folder, skip_unreadable and bool(shapes))
    shape = shape or _common_shape(set(shapes.values()), side)
    if len(shapes) * np.prod(shape) > MAX_FOLDER_BYTES:
        raise DripError(
            f"the {len(shapes):,} images in {folder} come to more than {MAX_FOLDER_BYTES >> 30} GB of pixels. "
            "Split them over several folders."
        )
    pixels = np.empty((len(shapes), *shape), np.uint8)
    rows: list[int] = []
    with progress("Reading images" if verbose else None, len(names)) as advance:
        for row, name in enumerate(names):
            try:
                if name in shapes:
                    pixels[len(rows)] = read_image(folder / name, shape)
                    rows.append(row)
            except DripError as error:
                faults[name] = str(error)
            advance(1)
    _check_faults(faults, folder, skip_unreadable and bool(rows))
    if faults:
        notice(f"Skipped {len(faults)} unreadable image(s) in {folder}: {_fault_list(faults)}.")
    resized = sum(shapes[names[row]][:2] != shape[:2] for row in rows)
    if resized:
        notice(
            f"{resized:,} image(s) in {folder} were cropped and scaled to {shape[1]} × {shape[0]} pixels."
        )
    kept = None if labels is None else labels.iloc[rows].reset_index(drop=True)
    return ImageFolder(pixels[: len(rows)], tuple(names[row] for row in rows), kept)


def list_images(folder: Path) -> list[str]:
    """Sorted relative paths. Hidden files are passed over in silence, and other files with a notice."""
    if not folder.is_dir():
        raise DripError(f"there is no folder {folder}. Give a folder of JPEG, PNG or WebP images.")
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    visible = sorted(path.as_posix() for path in paths if not is_hidden(path.as_posix()))
    names = [name for name in visible if name.lower().endswith(SUFFIXES)]
    if not names:
        raise DripError(
            f"{folder} holds no JPEG, PNG or WebP image. Convert the images, or give another folder."
        )
    others = [name for name in visible if not name.lower().endswith((*SUFFIXES, ".csv"))]
    if others:
        notice(
            f"Left out {len(others)} file(s) in {folder} that are not JPEG, PNG or WebP: {listing(others, most=5)}."
        )
    return names


def is_hidden(name: str) -> bool:
    """Whether a path is one that file managers and archivers add, such as `._photo.jpg`."""
    return any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(name).parts)


def read_image(source: Path | IO[bytes], shape: Shape) -> np.ndarray:
    """One image, upright, laid over white, cropped about its centre and scaled. Nothing but pixels is kept."""
    height, width, channels = shape
    with _open(source) as stored:
        try:
            # A JPEG decodes at a fraction of its size much faster, and in less memory.
            stored.draft(None, (4 * max(height, width),) * 2)
            ImageOps.exif_transpose(stored, in_place=True)
            image: Image.Image = stored
            if image.mode.startswith(
                "I"
            ):  # 16-bit grey, which `convert` would clip instead of scale
                image = image.point(lambda value: value / 257 + 0.5).convert("L")
            mode = "L" if channels == 1 else "RGB"
            if image.has_transparency_data:
                layer = image if image.mode == "RGBA" else image.convert("RGBA")
                image = Image.new(mode, layer.size, "white")
                image.paste(layer, mask=layer)
            image = image if image.mode == mode else image.convert(mode)
            return np.asarray(
                ImageOps.fit(image, (width, height), Image.Resampling.LANCZOS)
            ).reshape(shape)
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise DripError("cut short or damaged") from error


def _open(source: Path | IO[bytes]) -> Image.Image:
    """Reads the header alone. The error's text is a reason, for the caller to set beside the file's name."""
    too_large = f"over the limit of {MAX_IMAGE_PIXELS:,} pixels"
    if isinstance(source, Path) and not source.is_file():
        raise DripError("not a regular file")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(source, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise DripError(too_large) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise DripError(
            getattr(error, "strerror", None) or "not a JPEG, PNG or WebP image"
        ) from error
    if image.width * image.height > MAX_IMAGE_PIXELS:
        image.close()
        raise DripError(too_large)
    return image


def _stored_shape(path: Path) -> Shape:
    with _open(path) as image:
        # Asking a PNG without EXIF in its header for it would decode the whole picture.
        sideways = "exif" in image.info and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
        height, width = image.size if sideways else image.size[::-1]
        return height, width, 1 if Image.getmodebase(image.mode) == "L" and image.mode != "P" else 3


def _common_shape(shapes: set[Shape], side: int | None) -> Shape:
    channels = max(shape[2] for shape in shapes)
    (height, width), *others = {shape[:2] for shape in shapes}
    if side is not None and side < 1:
        raise DripError(
            f"the size of an image cannot be {side}. Give a number of pixels, such as {DEFAULT_SIDE}."
        )
    if side or others or max(height, width) > MAX_KEPT_SIDE:
        return side or DEFAULT_SIDE, side or DEFAULT_SIDE, channels
    return height, width, channels


def _fault_list(faults: dict[str, str]) -> str:
    return listing((f"{name} ({reason})" for name, reason in faults.items()), most=10)


def _check_faults(faults: dict[str, str], folder: Path, skip: bool) -> None:
    if faults and not skip:
        raise DripError(
            f"cannot read {len(faults)} image(s) in {folder}: {_fault_list(faults)}. Mend or remove them, or go on "
            "with the others by --skip-unreadable."
        )


def match_names(wanted: Sequence[object], names: Sequence[str]) -> list[str | None]:
    """The file that each entry means: by its path, or else by path or bare name, with or without case and suffix."""
    spellings: dict[str, set[str]] = {}
    for name in names:
        path = PurePosixPath(name)
        for spelling in (name, path.name, str(path.with_suffix("")), path.stem):
            spellings.setdefault(fold(spelling), set()).add(name)
    exact = set(names)

    def find(entry: object) -> str | None:
        text = str(entry).strip().replace("\\", "/").removeprefix("./")
        if text in exact:
            return text
        parts = text.split("/")
        for start in range(len(parts)):  # the entry may begin with the folder's own path
            found = spellings.get(fold("/".join(parts[start:])))
            if found:
                return next(iter(found)) if len(found) == 1 else None
        return None

    return [find(entry) for entry in wanted]


def _match_labels(
    names: list[str], labels: pd.DataFrame, folder: Path
) -> tuple[list[str], pd.DataFrame]:
    matches: dict[Hashable, list[str | None]] = {
        key: match_names(list(labels[key]), names) for key in labels.columns
    }
    counts = {key: len(set(found) - {None}) for key, found in matches.items()}
    if not any(counts.values()):
        raise DripError(
            f'no column of the labels names the images in {folder}. Add one, with names like "{names[0]}".'
        )
    column = max(counts, key=counts.__getitem__)
    rival = [
        key for key in counts if counts[key] == counts[column] and matches[key] != matches[column]
    ]
    if rival:
        raise DripError(
            f'the columns "{column}" and "{rival[0]}" of the labels could both name the images. '
            f'Write the names with their suffix, like "{names[0]}", in one column only.'
        )
    found = matches[column]
    twice = [name for name, count in Counter(found).items() if name is not None and count > 1]
    if twice:
        raise DripError(
            f"the labels have more than one row for {listing(twice, most=5)}. Keep one row for each image."
        )
    absent = [entry for entry, name in zip(labels[column], found, strict=True) if name is None]
    if absent:
        notice(
            f"{len(absent)} row(s) of the labels name no single image in {folder}: {listing(absent, most=5)}."
        )
    rows = {name: row for row, name in enumerate(found) if name is not None}
    unlabelled = [name for name in names if name not in rows]
    if unlabelled:
        notice(
            f"Left out {len(unlabelled)} image(s) without a row in the labels: {listing(unlabelled, most=5)}."
        )
    names = [name for name in names if name in rows]
    return names, labels.iloc[[rows[name] for name in names]].drop(columns=[column])
