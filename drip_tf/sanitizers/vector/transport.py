"""Method "drip": carry every class of the secret onto one and the same distribution, a sphere of few dimensions.

An attacker who retrains finds any difference between the classes that is left. Most of what is left is the error
of estimating their covariances, which grows with the square of the dimensions kept. So the rank is the dial.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import orth
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from drip_tf.errors import DripError
from drip_tf.records.vectors import unit
from drip_tf.sanitizers.vector.training_set import TrainingSet

MOST_DIRECTIONS = 512
_FLOOR = 1e-4  # a direction with less of the top variance than this holds rounding noise
_TINY = 1e-18


@dataclass(frozen=True)
class Transport:
    """f(x) = offset + unit(Σ_c p(c | u) (u A_c + a_c)) B, for u = x / ‖x‖. It is deterministic."""

    class_weights: np.ndarray  # (d, classes): the logits of p(c | u)
    class_bias: np.ndarray
    maps: np.ndarray  # A: (classes, d, rank)
    shifts: np.ndarray  # a: (classes, rank)
    back: np.ndarray  # B: (rank, d)
    offset: np.ndarray

    @property
    def rank(self) -> int:
        return len(self.back)

    def fits(self, width: int) -> bool:
        """Whether the weights have the shapes for vectors of this width."""
        classes, rank = self.shifts.shape
        shapes = [
            (width, classes),
            (classes,),
            (classes, width, rank),
            (classes, rank),
            (rank, width),
            (width,),
        ]
        return [array.shape for array in vars(self).values()] == shapes

    def apply(self, vectors: np.ndarray, draws: np.ndarray | None = None) -> np.ndarray:
        directions = unit(vectors)
        belief = softmax(directions @ self.class_weights + self.class_bias, axis=1)
        code = belief @ self.shifts
        for share, matrix in zip(belief.T, self.maps, strict=True):
            code += share[:, None] * (directions @ matrix)
        # A zero vector stands for "nothing found". Sent to one point, all of them would verify as one person.
        return (self.offset + unit(code) @ self.back) * vectors.any(axis=1, keepdims=True)

    def graph(self, raw: Any) -> Any:
        """`apply` on a Keras tensor."""
        from drip_tf.backend import keras
        from drip_tf.sanitizers.vector.graph import affine

        def length(rows: Any) -> Any:
            return keras.ops.sqrt(keras.ops.sum(rows * rows, axis=1, keepdims=True))

        size = length(raw)
        floored = keras.ops.maximum(size, _TINY)
        directions = raw / floored
        belief = keras.ops.softmax(affine(directions, self.class_weights, self.class_bias))
        codes = affine(directions, np.hstack(list(self.maps)), self.shifts.ravel())
        codes = keras.layers.Reshape(self.shifts.shape)(codes)
        code = keras.ops.sum(codes * keras.layers.Reshape((len(self.maps), 1))(belief), axis=1)
        return affine(code / keras.ops.maximum(length(code), _TINY), self.back, self.offset) * (
            size / floored
        )


@dataclass(frozen=True)
class Moments:
    """What a `Transport` of any rank is made from."""

    class_weights: np.ndarray
    class_bias: np.ndarray
    centre: np.ndarray  # of the unit vectors
    length: float  # of a typical raw vector
    basis: (
        np.ndarray
    )  # (d, directions): principal within the classes, and at right angles to their means
    variances: np.ndarray  # along the basis, all classes pooled
    covariances: np.ndarray  # (classes, directions, directions)
    people: np.ndarray  # how many independent ones each class is worth

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        directions, classes = unit(data.vectors), data.classes
        members = [classes == label for label in range(classes.max() + 1)]
        # A person's second vector tells less than another person's first.
        weights = np.bincount(data.person)[data.person] ** -0.5
        people = np.array(
            [
                weights[m].sum() ** 2 / (np.bincount(data.person[m], weights[m]) ** 2).sum()
                for m in members
            ]
        )
        weights = weights / np.bincount(classes, weights)[classes]
        shares = people / people.sum()
        means = np.array([weights[m] @ directions[m] for m in members])
        centre = shares @ means
        # At right angles to the centre, a code adds nothing to its cosines with all of a raw gallery alike.
        removed = orth(
            np.vstack([means[1:] - means[0], *[centre] * bool(centre @ centre > 0.05)]).T
        )
        residuals = directions - means[classes]
        residuals -= residuals @ removed @ removed.T
        basis, variances = _principal(residuals * np.sqrt(weights * shares[classes])[:, None])
        codes = residuals @ basis
        covariances = np.array([(codes[m].T * weights[m]) @ codes[m] for m in members])
        length = float(np.median(np.linalg.norm(data.vectors, axis=1)))
        return cls(
            *_posterior(directions, classes), centre, length, basis, variances, covariances, people
        )

    @property
    def most_rank(self) -> int:
        return len(self.variances)

    def transport(self, rank: int) -> Transport:
        """Whiten each class in its own top directions, and turn the result to lie nearest to the raw vectors."""
        rank, maps = min(rank, self.most_rank), []
        reach = 4 * rank + 32  # a class's top directions are not far down the pooled ones
        basis, pooled = self.basis[:, :reach], np.diag(self.variances[:reach])
        for covariance, shrinkage in zip(
            self.covariances[:, :reach, :reach], self._shrinkage(rank), strict=True
        ):
            values, vectors = np.linalg.eigh((1 - shrinkage) * covariance + shrinkage * pooled)
            values, vectors = values[-rank:], vectors[:, -rank:]
            # Any rotation of a white code is white. Procrustes's is the one that optimal transport would choose.
            left, _, right = np.linalg.svd(
                (vectors[:rank] * np.sqrt(values)).T * np.sqrt(self.variances[:rank])
            )
            maps.append(basis @ (vectors / np.sqrt(values)) @ left @ right)
        stacked, radius = np.array(maps), np.sqrt(max(1 - self.centre @ self.centre, _TINY))
        back, offset = self.length * radius * self.basis[:, :rank].T, self.length * self.centre
        return Transport(
            self.class_weights, self.class_bias, stacked, -self.centre @ stacked, back, offset
        )

    def _shrinkage(self, rank: int) -> np.ndarray:
        """The share of each class's departure from the pooled covariance that sampling alone explains.

        To correct that part would put a difference between the classes that was not there (Ledoit and Wolf).
        """
        scale = np.sqrt(self.variances[:rank])
        seen = (
            (self.covariances[:, :rank, :rank] / np.outer(scale, scale) - np.eye(rank)) ** 2
        ).sum(axis=(1, 2))
        chance = rank * (rank + 1) * (1 / self.people - 1 / self.people.sum())
        return np.minimum(chance / np.maximum(seen, _TINY), 1)


def _principal(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if min(rows.shape) <= 2 * MOST_DIRECTIONS:
        _, spread, directions = np.linalg.svd(rows, full_matrices=False)
    else:
        _, spread, directions = randomized_svd(rows, MOST_DIRECTIONS, n_iter=3, random_state=0)
    kept = min(int((spread**2 > max(_FLOOR * spread[0] ** 2, 1e-14)).sum()), MOST_DIRECTIONS)
    if not kept:
        raise DripError(
            "the vectors vary in no direction apart from the secret's, so a release would hold nothing. "
            "Give vectors of more dimensions, or of more people."
        )
    return directions[:kept].T, spread[:kept] ** 2


def _posterior(directions: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`transform` has no labels, so it infers the class that it then hides."""
    mean, scale = directions.mean(axis=0), np.sqrt(directions.var(axis=0).mean())
    model = LogisticRegression(C=0.1, max_iter=1000).fit((directions - mean) / scale, classes)
    weights = model.coef_.T / scale
    bias = model.intercept_ - mean @ weights
    return (
        (np.hstack([0 * weights, weights]), np.append(0, bias))
        if len(bias) == 1
        else (weights, bias)
    )
