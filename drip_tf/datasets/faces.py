"""Labelled faces, and the split that the face experiments share."""

import hashlib
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from drip_tf.errors import DripError

SHAPE = (64, 64, 1)
_FEWEST_PER_CELL = 20


@dataclass(frozen=True)
class Faces:
    """`pixels` is uint8 (N, 64, 64, 1). `gender` is 1 for a woman, and `elder` 1 for the older age group."""

    pixels: np.ndarray
    gender: np.ndarray
    elder: np.ndarray

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, rows: np.ndarray | slice) -> "Faces":
        return Faces(self.pixels[rows], self.gender[rows], self.elder[rows])

    def fingerprint(self) -> str:
        """Changes whenever a pixel or a label does."""
        return hashlib.sha256(
            b"".join(part.tobytes() for part in (self.pixels, self.gender, self.elder))
        ).hexdigest()


@dataclass(frozen=True)
class FaceSplit:
    """Disjoint parts. In each, age group says nothing of gender. `spare` is what balancing left over."""

    train: Faces
    validation: Faces
    test: Faces
    spare: Faces


def split_faces(faces: Faces, *, seed: int = 0) -> FaceSplit:
    """Balance the four age × gender cells, as the paper does, and split each 70 : 10 : 20."""
    rng = np.random.default_rng(seed)
    cells = {
        (elder, gender): rng.permutation(
            np.flatnonzero((faces.elder == elder) & (faces.gender == gender))
        )
        for elder in (0, 1)
        for gender in (0, 1)
    }
    size = min(map(len, cells.values()))
    if size < _FEWEST_PER_CELL:
        raise DripError(
            f"the smallest of the four age × gender groups has {size} faces, and {_FEWEST_PER_CELL} are the fewest "
            "that can be split. Give the whole data set."
        )
    cuts = [0, round(0.7 * size), round(0.8 * size), size]
    parts = [[rows[start:stop] for rows in cells.values()] for start, stop in pairwise(cuts)]
    parts.append(
        [
            rows[size : min(len(cells[elder, 0]), len(cells[elder, 1]))]
            for (elder, _), rows in cells.items()
        ]
    )
    return FaceSplit(*(faces.take(rng.permutation(np.concatenate(part))) for part in parts))


def duplicates(pixels: np.ndarray, *, correlation: float = 0.95) -> np.ndarray:
    """Mark each image that repeats an earlier one, also when it was saved again or made brighter."""
    count, height, width, _ = pixels.shape
    small = (
        pixels.reshape(count, height // 2, 2, width // 2, -1)
        .mean(axis=(2, 4), dtype=np.float32)
        .reshape(count, -1)
    )
    small -= small.mean(axis=1, keepdims=True)
    small /= np.linalg.norm(small, axis=1, keepdims=True) + 1e-9
    repeated = np.zeros(count, bool)
    for start in range(0, count, 1024):
        alike = small[start : start + 1024] @ small[: start + 1024].T > correlation
        repeated[start : start + 1024] = np.tril(alike, start - 1).any(axis=1)
    return repeated
