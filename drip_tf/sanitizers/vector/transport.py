"""The transport, for verification: carry each class of the secret onto one sphere of low rank.

An attacker who retrains finds any difference between the classes that is left. Most of that is the
error of estimating their covariances, which grows with the square of the dimensions kept. So the
rank is the dial.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import orth
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from drip_tf.data.dataset import Dataset
from drip_tf.data.vectors import unit
from drip_tf.errors import DripError
from drip_tf.sanitizers.arrays import Draws
from drip_tf.sanitizers.vector.task import classes_of

MOST_DIRECTIONS = 512
_FLOOR = 1e-4  # a direction with less of the top variance than this holds rounding noise
_NO_VARIANCE = 1e-14
_TINY = 1e-18
_OFF_CENTRE = 0.05  # the squared length from which the unit vectors' mean counts as a direction
NOTHING_LEFT = (
    "the vectors vary in no direction apart from the secret's, so a release would hold nothing. "
    "Give vectors of more dimensions, or of more people."
)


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
        shapes = {
            "class_weights": (width, classes),
            "class_bias": (classes,),
            "maps": (classes, width, rank),
            "back": (rank, width),
            "offset": (width,),
        }
        return all(getattr(self, name).shape == shape for name, shape in shapes.items())

    def guess(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, classes but the first): the chance of each."""
        return self._belief(unit(vectors))[:, 1:]

    def _belief(self, directions: np.ndarray) -> np.ndarray:
        return softmax(directions @ self.class_weights + self.class_bias, axis=1)

    def release(self, vectors: np.ndarray, draws: Draws) -> np.ndarray:
        return self.apply(vectors.astype(np.float64))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        directions = unit(vectors)
        belief = self._belief(directions)
        code = belief @ self.shifts
        for share, matrix in zip(belief.T, self.maps, strict=True):
            code += share[:, None] * (directions @ matrix)
        return self.offset + unit(code) @ self.back


@dataclass(frozen=True)
class Moments:
    """What a `Transport` of any rank is made from."""

    class_weights: np.ndarray
    class_bias: np.ndarray
    centre: np.ndarray  # of the unit vectors
    length: float  # of a typical raw vector
    # (d, directions): principal within the classes, and at right angles to their means
    basis: np.ndarray
    variances: np.ndarray  # along the basis, all classes pooled
    covariances: np.ndarray  # (classes, directions, directions)
    people: np.ndarray  # how many independent ones each class is worth

    @classmethod
    def of(cls, data: Dataset) -> Self:
        directions = unit(data.records)
        classes = classes_of(data)
        members = [classes == label for label in range(classes.max() + 1)]

        # A person's second vector tells less than another person's first.
        vectors_of_person = np.bincount(data.people)
        weights = vectors_of_person[data.people] ** -0.5
        people = np.array([_worth(weights[rows], data.people[rows]) for rows in members])
        shares = people / people.sum()
        # From here on, each class's weights add up to 1.
        weights = weights / np.bincount(classes, weights)[classes]

        means = np.array([weights[rows] @ directions[rows] for rows in members])
        centre = shares @ means
        removed = _directions_to_remove(means, centre)
        residuals = directions - means[classes]
        residuals -= residuals @ removed @ removed.T

        pooled_weights = weights * shares[classes]
        basis, variances = principal(
            residuals * np.sqrt(pooled_weights)[:, None], least=_NO_VARIANCE
        )
        if not len(variances):
            raise DripError(NOTHING_LEFT)
        codes = residuals @ basis
        covariances = [(codes[rows].T * weights[rows]) @ codes[rows] for rows in members]
        class_weights, class_bias = _posterior(directions, classes)
        return cls(
            class_weights=class_weights,
            class_bias=class_bias,
            centre=centre,
            length=float(np.median(np.linalg.norm(data.records, axis=1))),
            basis=basis,
            variances=variances,
            covariances=np.array(covariances),
            people=people,
        )

    @property
    def most_rank(self) -> int:
        return len(self.variances)

    def transport(self, rank: int) -> Transport:
        """Whiten each class in its own top directions, turned to lie nearest the raw vectors."""
        rank = min(rank, self.most_rank)
        shrinkages = self._shrinkage(rank)
        pairs = zip(self.covariances, shrinkages, strict=True)
        maps = np.array([self._whitening(own, shrinkage, rank) for own, shrinkage in pairs])
        # With this radius about the centre, a release is as long as a typical raw vector.
        radius = np.sqrt(max(1 - self.centre @ self.centre, _TINY))
        return Transport(
            class_weights=self.class_weights,
            class_bias=self.class_bias,
            maps=maps,
            shifts=-self.centre @ maps,
            back=self.length * radius * self.basis[:, :rank].T,
            offset=self.length * self.centre,
        )

    def _whitening(self, covariance: np.ndarray, shrinkage: float, rank: int) -> np.ndarray:
        """(d, rank): the map that gives one class's code the identity as its covariance."""
        reach = 4 * rank + 32  # a class's top directions are not far down the pooled ones
        own = covariance[:reach, :reach]
        pooled = np.diag(self.variances[:reach])
        values, vectors = np.linalg.eigh((1 - shrinkage) * own + shrinkage * pooled)
        deviations = np.sqrt(values[-rank:])
        top = vectors[:, -rank:]
        # Any rotation of a white code is white. Optimal transport would choose Procrustes's.
        with_raw = (top[:rank] * deviations).T * np.sqrt(self.variances[:rank])
        left, _, right = np.linalg.svd(with_raw)
        return self.basis[:, :reach] @ (top / deviations) @ left @ right

    def _shrinkage(self, rank: int) -> np.ndarray:
        """The share of each class's departure from the pooled covariance that sampling explains.

        To correct that part would put a difference between the classes that was not there (Ledoit
        and Wolf).
        """
        scale = np.sqrt(self.variances[:rank])
        relative = self.covariances[:, :rank, :rank] / np.outer(scale, scale)
        seen = ((relative - np.eye(rank)) ** 2).sum(axis=(1, 2))
        chance = rank * (rank + 1) * (1 / self.people - 1 / self.people.sum())
        return np.minimum(chance / np.maximum(seen, _TINY), 1)


def _worth(weights: np.ndarray, person: np.ndarray) -> float:
    """How many equally weighted people these rows are worth (Kish's effective sample size)."""
    weight_of_person = np.bincount(person, weights)
    return weights.sum() ** 2 / (weight_of_person**2).sum()


def _directions_to_remove(means: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """(d, count), orthonormal: the differences between the classes' means, and the centre."""
    directions = means[1:] - means[0]
    if centre @ centre > _OFF_CENTRE:
        # A code along the centre would shift its cosines with all of a raw gallery alike.
        directions = np.vstack([directions, centre])
    return orth(directions.T)


def principal(rows: np.ndarray, *, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The principal directions as columns, and the variance along each, if over `least`."""
    if min(rows.shape) <= 2 * MOST_DIRECTIONS:
        _, spread, directions = np.linalg.svd(rows, full_matrices=False)
    else:
        _, spread, directions = randomized_svd(rows, MOST_DIRECTIONS, n_iter=3, random_state=0)
    variances = spread**2
    floor = max(_FLOOR * variances[0], least)
    kept = min(int(np.sum(variances > floor)), MOST_DIRECTIONS)
    return directions[:kept].T, variances[:kept]


def _posterior(directions: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`transform` has no labels, so it infers the class that it then hides."""
    mean = directions.mean(axis=0)
    scale = np.sqrt(directions.var(axis=0).mean())
    model = LogisticRegression(C=0.1, max_iter=1000).fit((directions - mean) / scale, classes)
    weights = model.coef_.T / scale
    bias = model.intercept_ - mean @ weights
    if len(bias) == 1:  # of two classes, scikit-learn gives the second one's logit alone
        return np.hstack([np.zeros_like(weights), weights]), np.append(0, bias)
    return weights, bias
