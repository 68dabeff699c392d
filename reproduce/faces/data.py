"""Labelled faces, and the split that the face experiments share."""

import hashlib
from dataclasses import dataclass
from itertools import product

import numpy as np

from drip_tf.errors import DripError

SHAPE = (64, 64, 1)
_FEWEST_PER_CELL = 20
_TRAIN_SHARE = 0.7
_TEST_SHARE = 0.2  # as in the paper; the rest is for validation
_COMPARED_AT_ONCE = 1024  # bounds the memory that looking for duplicates takes


@dataclass(frozen=True)
class Faces:
    """`pixels` is uint8 (N, H, W, 1). `gender` is 1 for a woman, and `elder` 1 for an elder."""

    pixels: np.ndarray
    gender: np.ndarray
    elder: np.ndarray

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of one face."""
        height, width, channels = self.pixels.shape[1:]
        return height, width, channels

    def take(self, rows: np.ndarray | slice) -> "Faces":
        return Faces(self.pixels[rows], self.gender[rows], self.elder[rows])

    def fingerprint(self) -> str:
        """Changes whenever a pixel or a label does."""
        digest = hashlib.sha256()
        for array in (self.pixels, self.gender, self.elder):
            digest.update(array.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True)
class FaceSplit:
    """Disjoint parts, in which age says nothing of gender. `spare` is what balancing left over."""

    train: Faces
    validation: Faces
    test: Faces
    spare: Faces


def split_faces(faces: Faces, *, seed: int = 0) -> FaceSplit:
    """Balance the four age × gender cells, as the paper does, and split each 70 : 10 : 20."""
    rng = np.random.default_rng(seed)
    cells = {}
    for elder, gender in product((0, 1), (0, 1)):
        members = (faces.elder == elder) & (faces.gender == gender)
        cells[elder, gender] = rng.permutation(np.flatnonzero(members))
    size = min(len(rows) for rows in cells.values())
    if size < _FEWEST_PER_CELL:
        raise DripError(
            f"the smallest of the four age × gender groups has {size} faces, and "
            f"{_FEWEST_PER_CELL} are the fewest that can be split. Give the whole data set."
        )
    validation_start = round(_TRAIN_SHARE * size)
    test_start = round((1 - _TEST_SHARE) * size)

    train, validation, test, spare = [], [], [], []
    for (elder, _), rows in cells.items():
        # Spare faces too hold as many women as men of each age.
        spare_stop = min(len(cells[elder, 0]), len(cells[elder, 1]))
        train.append(rows[:validation_start])
        validation.append(rows[validation_start:test_start])
        test.append(rows[test_start:size])
        spare.append(rows[size:spare_stop])

    def shuffled(part: list[np.ndarray]) -> Faces:
        return faces.take(rng.permutation(np.concatenate(part)))

    return FaceSplit(shuffled(train), shuffled(validation), shuffled(test), shuffled(spare))


def duplicates(pixels: np.ndarray, *, correlation: float = 0.95) -> np.ndarray:
    """Mark each image that repeats an earlier one, also if it was saved again or made brighter."""
    thumbnails = _standardised_thumbnails(pixels)
    repeated = np.zeros(len(pixels), bool)
    for start in range(0, len(pixels), _COMPARED_AT_ONCE):
        stop = start + _COMPARED_AT_ONCE
        alike = thumbnails[start:stop] @ thumbnails[:stop].T > correlation
        like_an_earlier = np.tril(alike, start - 1)
        repeated[start:stop] = like_an_earlier.any(axis=1)
    return repeated


def _standardised_thumbnails(pixels: np.ndarray) -> np.ndarray:
    """Half-size images as rows whose inner products are correlations."""
    count, height, width, _ = pixels.shape
    squares = pixels.reshape(count, height // 2, 2, width // 2, -1)
    rows = squares.mean(axis=(2, 4), dtype=np.float32).reshape(count, -1)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    return rows
