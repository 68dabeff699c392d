"""Whether images are framed as the training images were.

The recipe redraws an image from the training set's principal components. A photograph with the face
elsewhere would come back without one, so it is refused. A linear model tells the two apart. It
learns from the training images and from copies of them that are moved, turned and scaled.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import bdtrc

from drip_tf.errors import DripError, notice
from drip_tf.names import listing

_SIDE = 24  # of a thumbnail
_MOST_IMAGES = 4000  # to learn from
_IMAGES_AT_ONCE = 1024
_CHECKED_EVERY = 4  # of the training images, one in this many measures the model's errors
_FEWEST_CHECKED = 30
_MOST_ERRORS = 0.1  # with more, the training images have no framing in common
_TIMES_THE_USUAL = 3  # misfits, from which a set of images is refused
_LUCK = 0.001


@dataclass(frozen=True)
class Framing:
    """`weights` end with the bias. `usual` is the share of training images that it refuses."""

    weights: np.ndarray
    usual: float

    def __post_init__(self) -> None:
        if self.weights.shape != (3 * _SIDE**2 + 1,) or not 0 < self.usual <= _MOST_ERRORS:
            raise ValueError("impossible framing")

    @classmethod
    def learn(cls, images: np.ndarray, generator: np.random.Generator) -> Self | None:
        """None if the images are too few to tell, or have no framing in common, with a notice."""
        from sklearn.linear_model import LogisticRegression

        small = _thumbnails(images[generator.permutation(len(images))[:_MOST_IMAGES]])
        checked = np.arange(len(small)) % _CHECKED_EVERY == 0
        if checked.sum() < _FEWEST_CHECKED:
            return None
        taught = small[~checked]
        examples = np.concatenate([taught, _nudged(taught, generator), _moved(taught, generator)])
        is_framed = np.arange(len(examples)) < 2 * len(taught)
        model = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
        model.fit(_features(examples), is_framed)
        refused = ~model.predict(_features(small[checked]))
        usual = float((refused.sum() + 1) / (len(refused) + 1))
        if usual > _MOST_ERRORS:
            notice(
                "the images have no layout in common, so a release will show little but their "
                "light and colour. Crop and align them first, as is done with faces."
            )
            return None
        return cls(np.append(model.coef_, model.intercept_).astype(np.float32), usual)

    def misfits(self, images: np.ndarray) -> np.ndarray:
        """The positions of the images that look framed in another way."""
        scores = [np.empty(0)]
        for start in range(0, len(images), _IMAGES_AT_ONCE):
            features = _features(_thumbnails(images[start : start + _IMAGES_AT_ONCE]))
            scores.append(features @ self.weights[:-1] + self.weights[-1])
        return np.flatnonzero(np.concatenate(scores) < 0)

    def check(self, images: np.ndarray, names: Sequence[str] | None = None) -> None:
        """Refuse the images if most are misfits, or far more than usual. Name a few in a notice."""
        misfits = self.misfits(images)
        count = len(misfits)
        if not count:
            return
        named = [f"image {at}" if names is None else names[at] for at in misfits]
        found = (
            f"{count:,} of {len(images):,} image(s) are not aligned as the training images were: "
            f"{listing(named, most=5)}."
        )
        chance = bdtrc(count - 1, len(images), _TIMES_THE_USUAL * self.usual)  # of so many or more
        if count > len(images) / 2 or chance < _LUCK:
            raise DripError(
                f"{found} Their releases would not show what they show. "
                "Crop and align them in the same way, or fit a model on images like these."
            )
        notice(f"{found} That is about as many as in training, but their releases may be poor.")


def _thumbnails(images: np.ndarray) -> np.ndarray:
    """(images, side, side), in grey."""
    greys = (Image.fromarray(image.mean(axis=-1, dtype=np.float32)) for image in images)
    return np.array([grey.resize((_SIDE, _SIDE), Image.Resampling.BOX) for grey in greys])


def _features(small: np.ndarray) -> np.ndarray:
    """Where an image has spots and edges, whatever its light and contrast."""
    spots = small - ndimage.uniform_filter(small, (0, 5, 5))
    edges = np.abs(np.gradient(small, axis=(1, 2)))
    parts = []
    for maps in (spots, *edges):
        values = (np.sign(maps) * np.sqrt(np.abs(maps))).reshape(len(small), -1)
        values -= values.mean(axis=1, keepdims=True)
        parts.append(values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-3))
    return np.hstack(parts)


def _nudged(small: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """By as much as two tools that align photographs differ."""
    count = len(small)
    return _warped(
        small,
        angles=generator.normal(0, 0.04, count),
        zooms=np.exp(generator.normal(0, 0.05, count)),
        shifts=generator.normal(0, 0.02, (count, 2)),
    )


def _moved(small: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Each is shifted by over a seventh of its side, or taken from much further away."""
    count = len(small)
    quarter_turns = generator.integers(4, size=count) * (generator.random(count) < 0.25)
    zooms = np.exp(generator.uniform(-0.5, 1, count))
    stays_centred = (zooms > 1.5) & (generator.random(count) < 0.3)
    distances = np.where(stays_centred, 0, generator.uniform(0.15, 0.4, count))
    directions = generator.uniform(0, 2 * np.pi, count)
    return _warped(
        small,
        angles=generator.normal(0, 0.3, count) + quarter_turns * np.pi / 2,
        zooms=zooms,
        shifts=distances[:, None] * np.column_stack([np.cos(directions), np.sin(directions)]),
    )


def _warped(
    small: np.ndarray, *, angles: np.ndarray, zooms: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """`shifts` are in sides. A zoom over 1 shows more."""
    centre = np.full(2, (_SIDE - 1) / 2)
    warped = np.empty_like(small)
    for at, (angle, zoom, shift) in enumerate(zip(angles, zooms, shifts, strict=True)):
        matrix = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        offset = centre + _SIDE * shift - matrix @ centre
        warped[at] = ndimage.affine_transform(small[at], matrix, offset, order=1, mode="mirror")
    return warped
