"""Image files as people keep them, read into one (N, H, W, C) array of 8-bit pixels."""

import math
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
import pandas as pd
from PIL import ExifTags, Image, ImageOps

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, as_path
from drip_tf.io.image_labels import match_labels
from drip_tf.limits import MAX_IMAGE_PIXELS
from drip_tf.names import listing
from drip_tf.progress import progress

Shape = tuple[int, int, int]

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
DEFAULT_SIDE = 64
MAX_KEPT_SIDE = 128
MAX_FOLDER_BYTES = 2 * 2**30  # all of a folder's pixels, after resizing

_FORMATS = ("JPEG", "PNG", "WEBP")
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap height and width
_DRAFT_SCALE = 4  # a JPEG is decoded at no less than this times the size wanted, to scale it well
_SIXTEEN_TO_EIGHT_BITS = 257
# Pillow has no error of its own for EXIF, and raises whatever its parser or writer runs into.
_EXIF_FAULTS = (
    struct.error,
    ArithmeticError,
    AttributeError,
    LookupError,
    OSError,
    SyntaxError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True)
class ImageFolder:
    """`pixels` is uint8 (N, H, W, C). `labels` has a row for each of the relative `names`."""

    pixels: np.ndarray
    names: tuple[str, ...]
    labels: pd.DataFrame | None = None

    def take(self, rows: Sequence[int]) -> "ImageFolder":
        """These rows, in this order."""
        rows = list(rows)
        names = tuple(self.names[row] for row in rows)
        return ImageFolder(self.pixels[rows], names, _label_rows(self.labels, rows))


def read_folder(
    folder: PathLike,
    *,
    labels: pd.DataFrame | None = None,
    shape: Shape | None = None,
    side: int | None = None,
    skip_unreadable: bool = False,
    verbose: bool = False,
) -> ImageFolder:
    """Read the JPEG, PNG and WebP files under `folder` in name order, fitted to `shape`.

    Without a shape, they are grey if all are, and `side` pixels square. With neither, images that
    share one size up to 128 × 128 keep it, and others become 64 × 64. One column of `labels` must
    hold file names, and only the images that it names are read.
    """
    folder = as_path(folder)
    names = list_images(folder)
    if labels is not None:
        names, labels = match_labels(names, labels, folder)

    faults: dict[str, str] = {}
    shapes: dict[str, Shape] = {}
    for name in names:
        with _noting_fault(name, faults):
            shapes[name] = _stored_shape(folder / name)
    _check_faults(faults, folder, skip=skip_unreadable and bool(shapes))
    shape = shape or _common_shape(set(shapes.values()), side)
    _check_size(len(shapes), shape, folder)

    pixels = np.empty((len(shapes), *shape), np.uint8)
    rows: list[int] = []
    with progress("Reading images" if verbose else None, len(names)) as advance:
        for row, name in enumerate(names):
            if name in shapes:
                with _noting_fault(name, faults):
                    pixels[len(rows)] = read_image(folder / name, shape)
                    rows.append(row)
            advance(1)
    _check_faults(faults, folder, skip=skip_unreadable and bool(rows))

    read = tuple(names[row] for row in rows)
    if faults:
        notice(f"Skipped {len(faults)} unreadable image(s) in {folder}: {_fault_list(faults)}.")
    resized = sum(shapes[name][:2] != shape[:2] for name in read)
    if resized:
        notice(
            f"{resized:,} image(s) in {folder} were cropped and scaled to "
            f"{shape[1]} × {shape[0]} pixels."
        )
    return ImageFolder(pixels[: len(rows)], read, _label_rows(labels, rows))


def list_images(folder: Path) -> list[str]:
    """Sorted relative paths. Hidden files are passed over in silence, and others with a notice."""
    if not folder.is_dir():
        raise DripError(f"there is no folder {folder}. Give a folder of JPEG, PNG or WebP images.")
    files = (path for path in folder.rglob("*") if not path.is_dir())
    relative = (path.relative_to(folder).as_posix() for path in files)
    visible = sorted(name for name in relative if not is_hidden(name))
    names = [name for name in visible if name.lower().endswith(SUFFIXES)]
    if not names:
        raise DripError(
            f"{folder} holds no JPEG, PNG or WebP image. "
            "Convert the images, or give another folder."
        )
    others = [name for name in visible if not name.lower().endswith((*SUFFIXES, ".csv"))]
    if others:
        notice(
            f"Left out {len(others)} file(s) in {folder} that are not JPEG, PNG or WebP: "
            f"{listing(others, most=5)}."
        )
    return names


def is_hidden(name: str) -> bool:
    """Whether a path is one that file managers and archivers add, such as `._photo.jpg`."""
    return any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(name).parts)


def read_image(source: Path | IO[bytes], shape: Shape) -> np.ndarray:
    """The pixels of one image: upright, laid over white, cropped about its centre and scaled."""
    height, width, channels = shape
    with _open(source) as stored:
        try:
            # A JPEG decodes at a fraction of its size much faster, and in less memory.
            side = _DRAFT_SCALE * max(height, width)
            stored.draft(None, (side, side))
            stored.load()
            with _reading_exif():
                ImageOps.exif_transpose(stored, in_place=True)
            opaque = _opaque(stored, "L" if channels == 1 else "RGB")
            fitted = ImageOps.fit(opaque, (width, height), Image.Resampling.LANCZOS)
        except DripError:
            raise
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise DripError("cut short or damaged") from error
        return np.asarray(fitted).reshape(shape)


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip instead of scale
        image = image.point(lambda value: value / _SIXTEEN_TO_EIGHT_BITS + 0.5).convert("L")
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new(mode, layer.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == mode else image.convert(mode)


def _open(source: Path | IO[bytes]) -> Image.Image:
    """Reads the header alone. An error's text is a reason, to be set beside the file's name."""
    too_large = f"over the limit of {MAX_IMAGE_PIXELS:,} pixels"
    if isinstance(source, Path) and not source.is_file():
        raise DripError("not a regular file")
    try:
        # Its warnings are of the size, which is checked here, and of EXIF, which is checked later.
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(source, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise DripError(too_large) from error
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a JPEG, PNG or WebP image"
        raise DripError(reason) from error
    if image.width * image.height > MAX_IMAGE_PIXELS:
        image.close()
        raise DripError(too_large)
    return image


@contextmanager
def _reading_exif() -> Iterator[None]:
    try:
        # Pillow warns of each tag that it skips, without naming the file.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except _EXIF_FAULTS as error:
        raise DripError("damaged EXIF block; save it again without metadata") from error


def _stored_shape(path: Path) -> Shape:
    with _open(path) as image:
        width, height = image.size
        # Asking a PNG without EXIF in its header for it would decode the whole picture.
        if "exif" in image.info:
            with _reading_exif():
                if image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS:
                    width, height = height, width
        grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
        return height, width, 1 if grey else 3


def _common_shape(shapes: set[Shape], side: int | None) -> Shape:
    if side is not None and side < 1:
        raise DripError(
            f"the size of an image cannot be {side}. "
            f"Give a number of pixels, such as {DEFAULT_SIDE}."
        )
    channels = max(shape[2] for shape in shapes)
    sizes = {shape[:2] for shape in shapes}
    height, width = min(sizes)
    if side is None and len(sizes) == 1 and max(height, width) <= MAX_KEPT_SIDE:
        return height, width, channels
    side = side or DEFAULT_SIDE
    return side, side, channels


def _check_size(images: int, shape: Shape, folder: Path) -> None:
    if images * math.prod(shape) > MAX_FOLDER_BYTES:
        raise DripError(
            f"the {images:,} images in {folder} come to more than {MAX_FOLDER_BYTES >> 30} GB of "
            "pixels. Split them over several folders."
        )


def _label_rows(labels: pd.DataFrame | None, rows: list[int]) -> pd.DataFrame | None:
    return None if labels is None else labels.iloc[rows].reset_index(drop=True)


@contextmanager
def _noting_fault(name: str, faults: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except DripError as error:
        faults[name] = str(error)


def _fault_list(faults: dict[str, str]) -> str:
    return listing((f"{name} ({reason})" for name, reason in faults.items()), most=10)


def _check_faults(faults: dict[str, str], folder: Path, *, skip: bool) -> None:
    if faults and not skip:
        raise DripError(
            f"cannot read {len(faults)} image(s) in {folder}: {_fault_list(faults)}. Mend or "
            "remove them, or go on with the others by --skip-unreadable."
        )
