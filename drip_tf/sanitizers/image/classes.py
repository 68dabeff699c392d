"""The training images' classes, and what those tell of the secrets.

Where the class itself tells a secret, as few images as possible are drawn in another one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import RidgeCV

from drip_tf.data.labels import Label
from drip_tf.sanitizers.codes import mixing
from drip_tf.sanitizers.codes.targets import group_means, partition

_CELLS = 12
_RIDGES = np.logspace(0, 4, 9)
_RAREST_SHARE = 0.01  # a rarer class weighs as much as one of this share
_MILDEST = 0.05  # the weight of privacy
_STRICTEST = 2000.0
_HALVINGS = 10
_LEAST_TOLD = 0.03  # of a lean's variance: cells that tell less move a code less, and not further


@dataclass(frozen=True)
class ClassMixing:
    """The training images by their class, and by their cell: what they seem to tell of the secrets.

    `leans` are the true secrets as standardised values. A correlation of 1 with one of those is a
    leak of its `leak_scales`.
    """

    classes: np.ndarray
    count: int  # of classes
    leans: np.ndarray
    leak_scales: np.ndarray
    guesser: np.ndarray  # (coefficients, leans)
    cells: np.ndarray  # as `ImageBlend` holds them
    cell: np.ndarray

    @classmethod
    def of(
        cls, coefficients: np.ndarray, public: np.ndarray, secrets: Sequence[Label], seed: int
    ) -> Self:
        """`public` is one-hot."""
        leans, leak_scales = map(np.hstack, zip(*map(_leans, secrets), strict=True))
        ridge = RidgeCV(_RIDGES).fit(coefficients.astype(float), leans)
        guesser = ridge.coef_.reshape(leans.shape[1], -1).T.astype("float32")
        guesses = coefficients @ guesser
        regions = partition(guesses, slice(None), 1.0, _CELLS, seed)
        cells = np.vstack([guesser @ regions.kernel, regions.bias])
        classes = public.argmax(axis=1)
        return cls(classes, public.shape[1], leans, leak_scales, guesser, cells, regions(guesses))

    def chances(self, budget: float) -> np.ndarray:
        """The mildest chances, as `ImageBlend` holds them, whose class leaks at most `budget`."""
        chances = np.repeat(np.eye(self.count)[:, None], self.cells.shape[1], axis=1)
        if self.leak(chances) <= budget:
            return chances

        def suffices(weight: float) -> bool:
            return self.leak(self._solved(weight)) <= budget

        return self._solved(mixing.least_lambda1(suffices, _MILDEST, _STRICTEST, _HALVINGS))

    def leak(self, chances: np.ndarray) -> float:
        """About what the released class leaks by itself, less what it would seem to by luck."""
        released = chances[self.classes, self.cell]
        told = (released.T @ self.leans) ** 2 / released.sum(axis=0).clip(min=1)[:, None]
        squares = (told.sum(axis=0) - (self.count - 1)).clip(min=0) / len(released)
        return float(np.max(self.leak_scales * np.sqrt(squares)))

    def changed(self, chances: np.ndarray) -> float:
        """The share of images that are released in another class."""
        return float(1 - chances[self.classes, self.cell, self.classes].mean())

    def centres(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `means` and `centres` of an `ImageBlend`, from each image's mean code.

        The mixer leaves a small gap between the secret's classes, mostly where closing it would
        move many pixels. Less its centre, a code has no such gap within any class.
        """
        means = group_means(self.classes, codes, np.zeros((self.count, codes.shape[1])))
        centres = np.repeat(means[:, None], self.cells.shape[1], axis=1)
        for own in np.unique(self.classes):
            rows = self.classes == own
            leans = self.leans[rows] - self.leans[rows].mean(axis=0)
            by_cell = group_means(self.cell[rows], leans, np.zeros((len(centres[0]), len(leans.T))))
            told = leans.T @ by_cell[self.cell[rows]] / len(leans)
            gaps = leans.T @ codes[rows] / len(leans)
            centres[own] += by_cell @ np.linalg.solve(told + _LEAST_TOLD * np.eye(len(told)), gaps)
        return means, centres

    def _solved(self, weight: float) -> np.ndarray:
        cells = self.cells.shape[1]
        pair = self.classes * cells + self.cell
        pairs = self.count * cells
        leans = group_means(pair, self.leans, np.zeros((pairs, self.leans.shape[1])))
        shares = np.bincount(pair, minlength=pairs) / len(pair)
        classes = np.arange(pairs) // cells
        base, tilt = mixing.solve(classes, leans, shares, 1 - np.eye(self.count), weight)
        return softmax(base[classes] + leans @ tilt, axis=1).reshape(self.count, cells, -1)


def _leans(secret: Label) -> tuple[np.ndarray, np.ndarray]:
    """A number's rank and its distance from the median, or an indicator of each class."""
    if secret.classes is None:
        rank = secret.ranked().values
        values = np.column_stack([rank, np.abs(rank - 0.5)])
    else:
        values = (secret.values[:, None] == secret.scored_classes()).astype(float)
    spread = np.maximum(values.std(axis=0), _RAREST_SHARE**0.5)
    # Two Gaussian classes that are d standard deviations apart leak about d / √π.
    leak_scales = np.ones(2) if secret.classes is None else 1 / (spread * np.sqrt(np.pi))
    return (values - values.mean(axis=0)) / spread, leak_scales
