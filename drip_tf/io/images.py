"""Image files as people keep them, read into one (N, H, W, C) array of 8-bit pixels."""

import math
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from PIL import ExifTags, Image, ImageFile, ImageOps

from drip_tf.data.images import LARGEST_SIDE, SMALLEST_SIDE
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike, as_path
from drip_tf.io.folders import list_files
from drip_tf.io.image_labels import match_labels
from drip_tf.limits import MAX_IMAGE_PIXELS
from drip_tf.names import listing
from drip_tf.progress import progress

ImageShape = tuple[int, int, int]

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
DEFAULT_SIDE = 64
MAX_KEPT_SIDE = 128
MAX_FOLDER_BYTES = 2 * 2**30  # all of a folder's pixels, after resizing

_FORMATS = ("JPEG", "PNG", "WEBP")
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap height and width
_DRAFT_SCALE = 4  # a JPEG is decoded at no less than this times the size wanted, to scale it well
_DEPTHS = (8, 10, 12, 14, 16)  # the bits that cameras and scanners use of a 16-bit file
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
    """`pixels` is uint8 (N, H, W, C). `labels` has a row for each of the relative `names`.

    `bits` is how many bits are used, if all files are 16-bit ones.
    """

    pixels: np.ndarray
    names: tuple[str, ...]
    labels: pd.DataFrame | None = None
    bits: int | None = None

    def take(self, rows: Sequence[int]) -> "ImageFolder":
        """These rows, in this order."""
        rows = list(rows)
        names = tuple(self.names[row] for row in rows)
        return ImageFolder(self.pixels[rows], names, _label_rows(self.labels, rows), self.bits)


def read_folder(
    folder: PathLike,
    *,
    labels: pd.DataFrame | None = None,
    shape: ImageShape | None = None,
    side: int | None = None,
    least_bits: int | None = None,
    skip_unreadable: bool = False,
    verbose: bool = False,
) -> ImageFolder:
    """Read the JPEG, PNG and WebP files under `folder` in name order, fitted to `shape`.

    Without a shape, they are grey if all are, and `side` pixels square. With neither, images that
    share one size up to 128 × 128 keep it, and others become 64 × 64. One column of `labels` must
    hold file names, and only the images that it names are read.

    16-bit files are read in the one range that holds all their values, and has `least_bits`.
    """
    folder = as_path(folder)
    _check_side(side)
    names = list_images(folder)
    if labels is not None:
        names, labels = match_labels(names, labels, folder)

    faults: dict[str, str] = {}
    shapes: dict[str, ImageShape] = {}
    for name in names:
        with _noting_fault(name, faults):
            shapes[name] = _stored_shape(folder / name)
    _check_faults(faults, folder, skip=skip_unreadable and bool(shapes))
    shape = shape or _common_shape(set(shapes.values()), side)
    _check_size(len(shapes), shape, folder)

    bits = used_bits(folder, list(shapes), least_bits)

    pixels = np.empty((len(shapes), *shape), np.uint8)
    rows: list[int] = []
    with progress("Reading images" if verbose else None, len(names)) as advance:
        for row, name in enumerate(names):
            if name in shapes:
                with _noting_fault(name, faults):
                    pixels[len(rows)] = read_image(folder / name, shape, bits or 16)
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
    all_deep = bits is not None and all(_is_deep_file(folder / name) for name in read)
    return ImageFolder(
        pixels[: len(rows)], read, _label_rows(labels, rows), bits if all_deep else None
    )


def used_bits(folder: Path, names: Sequence[str], least: int | None = None) -> int | None:
    """The fewest bits, from `least` on, that hold every 16-bit file's values. None without one."""
    brightest = []
    for name in names:
        # A file that cannot be read is reported when its pixels are.
        with suppress(DripError), _open(folder / name) as image, _decoding():
            if _is_deep(image):
                brightest.append(int(_deep_values(image)[..., :3].max()))
    if not brightest:
        return None
    return next(bits for bits in _DEPTHS if bits >= (least or 0) and max(brightest) < 2**bits)


def list_images(folder: Path) -> list[str]:
    """Sorted relative paths. Hidden files are passed over in silence, and others with a notice."""
    if not folder.is_dir():
        raise DripError(f"there is no folder {folder}. Give a folder of JPEG, PNG or WebP images.")
    visible = list_files(folder)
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


def read_image(source: Path | IO[bytes], shape: ImageShape, bits: int = 16) -> np.ndarray:
    """The pixels of one image: upright, laid over white, cropped about its centre and scaled.

    `bits` is how many bits a 16-bit file uses.
    """
    height, width, channels = shape
    with _open(source) as stored, _decoding():
        # A JPEG decodes at a fraction of its size much faster, and in less memory.
        side = _DRAFT_SCALE * max(height, width)
        stored.draft(None, (side, side))
        image = _as_eight_bits(stored, bits) if _is_deep(stored) else stored
        image.load()
        with _reading_exif():
            ImageOps.exif_transpose(image, in_place=True)
        opaque = _opaque(image, "L" if channels == 1 else "RGB")
        fitted = ImageOps.fit(opaque, (width, height), Image.Resampling.LANCZOS)
    return np.asarray(fitted).reshape(shape)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except DripError:
        raise
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise DripError("cut short or damaged") from error


def _is_deep(image: ImageFile.ImageFile) -> bool:
    """Whether an image that is not yet loaded has 16 bits a channel. Of those read, PNG can."""
    return image.format == "PNG" and any(";16" in str(tile.args) for tile in image.tile)


def _is_deep_file(path: Path) -> bool:
    with _open(path) as image:
        return _is_deep(image)


def _deep_values(image: ImageFile.ImageFile) -> np.ndarray:
    """A 16-bit image as uint16 (H, W, C): grey, RGB or RGBA."""
    if image.mode.startswith("I"):
        return np.asarray(image, np.uint16)[..., None]
    from drip_tf.backend import tf  # Pillow keeps only the upper 8 bits of a colour

    assert image.fp is not None
    image.fp.seek(0)
    content = image.fp.read()
    try:
        return tf.io.decode_png(content, len(image.getbands()), tf.uint16).numpy()
    except tf.errors.InvalidArgumentError as error:
        raise ValueError("not a whole PNG file") from error


def _as_eight_bits(image: ImageFile.ImageFile, bits: int) -> Image.Image:
    values = _deep_values(image)
    whites = np.array([2**bits - 1] * 3 + [2**16 - 1], np.float32)  # opacity has the full range
    levels = np.rint(values * (255 / whites[: values.shape[-1]])).clip(max=255).astype(np.uint8)
    scaled = Image.fromarray(levels[..., 0] if levels.shape[-1] == 1 else levels)
    if "exif" in image.info:
        scaled.info["exif"] = image.info["exif"]
    return scaled


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new(mode, layer.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == mode else image.convert(mode)


def _open(source: Path | IO[bytes]) -> ImageFile.ImageFile:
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


def _stored_shape(path: Path) -> ImageShape:
    with _open(path) as image:
        width, height = image.size
        # Asking a PNG without EXIF in its header for it would decode the whole picture.
        if "exif" in image.info:
            with _reading_exif():
                if image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS:
                    width, height = height, width
        grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
        return height, width, 1 if grey else 3


def _check_side(side: int | None) -> None:
    if side is not None and not SMALLEST_SIDE <= side <= LARGEST_SIDE:
        raise DripError(
            f"--size must be from {SMALLEST_SIDE} to {LARGEST_SIDE} pixels, not {side}. "
            f"Give one such as {DEFAULT_SIDE}."
        )


def _common_shape(shapes: set[ImageShape], side: int | None) -> ImageShape:
    channels = max(shape[2] for shape in shapes)
    sizes = {shape[:2] for shape in shapes}
    height, width = min(sizes)
    usable = min(height, width) >= SMALLEST_SIDE and max(height, width) <= MAX_KEPT_SIDE
    if side is None and len(sizes) == 1 and usable:
        return height, width, channels
    side = side or DEFAULT_SIDE
    return side, side, channels


def _check_size(images: int, shape: ImageShape, folder: Path) -> None:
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
